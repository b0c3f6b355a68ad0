; Verifier: the operand of a <1 x i128> phi is not live.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: Bad machine code: PHI operand is not live-out from predecessor
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f()

@g = global <1 x i128> zeroinitializer, align 64

define void @f1(<1 x i128> %v0) {
b0:
  br label %b1
b1:
  %v1 = phi <1 x i128> [ %v0, %b0 ]
  store <1 x i128> %v1, ptr @g
  ret void
}

define void @f() {
b0:
  call void @f1(<1 x i128> zeroinitializer)
  ret void
}
