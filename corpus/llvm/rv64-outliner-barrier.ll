; Verifier: after outlining, a block that ends in a barrier falls through.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; message: Bad machine code: MBB exits via unconditional fall-through but ends with a barrier instruction!
; backend: llvm
; target: riscv64
; flags: -O2
; call: @f(<8 x i16> zeroinitializer, i1 false, i64 0, <8 x i16> zeroinitializer, i1 false)

@g = global float zeroinitializer, align 64
declare void @outside(<8 x i16>)

define void @f(<8 x i16> %v0, i1 %v1, i64 %v2, <8 x i16> %v3, i1 %v4) minsize optsize {
b0:
  %v5 = call <8 x i16> @llvm.ssub.sat.v8i16(<8 x i16> %v3, <8 x i16> %v0)
  br label %b4
b1:
  call void @outside(<8 x i16> %v5)
  switch i64 %v2, label %b2 [
    i64 4294967288, label %b3
    i64 4294967290, label %b3
    i64 4294967291, label %b5
    i64 4294967292, label %b5 ]
b2:
  br label %b3
b3:
  %v6 = phi <2 x float> [ <float 1.0, float 1.0>, %b1 ], [ <float 1.0, float 1.0>, %b1 ], [ zeroinitializer, %b2 ]
  store <2 x float> %v6, ptr @g
  br i1 %v4, label %b5, label %b4
b4:
  br i1 %v1, label %b1, label %b5
b5:
  ret void
}

declare <8 x i16> @llvm.ssub.sat.v8i16(<8 x i16>, <8 x i16>)
