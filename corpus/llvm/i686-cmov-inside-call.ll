; Verifier: a cmov becomes a branch inside the frame of a call.
; fails-on: LLVM 19.1.7 22.1.8
; message: Bad machine code: Call frame size on entry does not match value computed from predecessor
; backend: llvm
; target: x86-32
; flags: -O2
; call: @f()

@g = global <2 x i128> zeroinitializer, align 64

define void @f() {
b0:
  %v0 = call <2 x float> @llvm.rint.v2f32(<2 x float> zeroinitializer)
  %v1 = call <2 x i128> @llvm.fptoui.sat.v2i128.v2f32(<2 x float> %v0)
  store <2 x i128> %v1, ptr @g
  ret void
}

declare <2 x float> @llvm.rint.v2f32(<2 x float>)
declare <2 x i128> @llvm.fptoui.sat.v2i128.v2f32(<2 x float>)
