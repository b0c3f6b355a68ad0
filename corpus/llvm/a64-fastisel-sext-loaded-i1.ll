; differs: the result
; expected: -1 (0xffffffff)
; actual: 1
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(i1 true) == -1

@g1 = global i1 zeroinitializer, align 64

define i32 @f(i1 %v0) {
b0:
  store i1 %v0, ptr @g1
  %v1 = load i1, ptr @g1
  %v2 = sext i1 %v1 to i32
  ret i32 %v2
}
