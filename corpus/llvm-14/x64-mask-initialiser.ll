; A global that is initialised with a mask makes an object of 4 GiB.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; message: output without end
; backend: llvm
; target: x86-64
; flags: -O2
; call: @f() == <i32 1, i32 0, i32 1, i32 0>

@g = global <2 x i1> <i1 true, i1 false>, align 64

define <4 x i32> @f() {
b0:
  %v0 = load <2 x i1>, ptr @g
  %v1 = shufflevector <2 x i1> %v0, <2 x i1> zeroinitializer, <4 x i32> <i32 0, i32 1, i32 0, i32 1>
  %v2 = zext <4 x i1> %v1 to <4 x i32>
  ret <4 x i32> %v2
}
