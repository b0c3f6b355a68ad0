; zext of true or undef gives -1.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the result
; expected: 1
; actual: -1 (0xffffffff)
; backend: llvm
; target: x86-64
; flags: -O2
; call: @f(i1 true) == 1

@g1 = global i8 zeroinitializer, align 64

define i32 @f(i1 %v0) {
b0:
  store i1 %v0, ptr @g1
  %v1 = load i1, ptr @g1
  %v2 = or i1 %v1, undef
  %v3 = zext i1 %v2 to i32
  ret i32 %v3
}
