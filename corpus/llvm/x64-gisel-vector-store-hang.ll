; The legalizer never ends on a store of a <2 x i32>.
; fails-on: LLVM 19.1.7 22.1.8
; message: the compiler runs out of time or memory
; backend: llvm
; target: x86-64
; flags: -O0 -global-isel
; call: @f()

@g = global <2 x i32> zeroinitializer, align 64

define void @f() {
b0:
  store <2 x i32> zeroinitializer, ptr @g
  ret void
}
