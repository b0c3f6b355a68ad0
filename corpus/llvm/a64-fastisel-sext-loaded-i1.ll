; sext of a loaded i1 gives 1.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the result
; expected: -1 (0xffffffff)
; actual: 1
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f() == -1

@g = global i1 zeroinitializer, align 64

define i32 @f() {
b0:
  store i1 true, ptr @g
  %v0 = load i1, ptr @g
  %v1 = sext i1 %v0 to i32
  ret i32 %v1
}
