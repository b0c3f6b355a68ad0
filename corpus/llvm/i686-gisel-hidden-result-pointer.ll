; The caller overlooks that the callee pops the pointer to its result.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: the result
; expected: 1
; actual: 0
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f() == 1

define fastcc void @f2() {
b0:
  ret void
}

define <7 x i32> @f1() {
b0:
  call fastcc void @f2()
  ret <7 x i32> zeroinitializer
}

define i32 @f() {
b0:
  %v0 = call <7 x i32> @f1()
  ret i32 1
}
