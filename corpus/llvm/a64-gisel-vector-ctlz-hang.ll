; The legalizer never ends on ctlz of a <2 x i9>.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 13.0.1 14.0.6 19.1.7
; message: the compiler runs out of time or memory
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f()

@g = global <2 x i32> zeroinitializer, align 64

define void @f() {
b0:
  %v0 = select <2 x i1> zeroinitializer, <2 x i9> zeroinitializer, <2 x i9> zeroinitializer
  %v1 = call <2 x i9> @llvm.ctlz.v2i9(<2 x i9> %v0, i1 false)
  %v2 = zext <2 x i9> %v1 to <2 x i32>
  store <2 x i32> %v2, ptr @g
  ret void
}

declare <2 x i9> @llvm.ctlz.v2i9(<2 x i9>, i1)
