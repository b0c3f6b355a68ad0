; Without AVX, an unaligned vector load is folded into cmpps, which faults.
; fails-on: Cranelift 0.135.12
; backend: cranelift
; target: x86-64
; flags: opt_level=none
; call: @f(<4 x float> zeroinitializer, ptr getelementptr (i8, ptr @g, i64 76)) == <i32 1, i32 1, i32 1, i32 1>

@g = global [96 x i8] zeroinitializer, align 64

define <4 x i32> @f(<4 x float> %v0, ptr %v1) {
b0:
  %v2 = load <4 x float>, ptr %v1, align 1
  %v3 = fcmp oeq <4 x float> %v0, %v2
  %v4 = zext <4 x i1> %v3 to <4 x i32>
  ret <4 x i32> %v4
}
