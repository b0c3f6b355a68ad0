; differs: the run
; expected: a return
; actual: a misaligned operand in `paddd xmm0,[10000047h]` at @f+0x0
; replay: phidiff check --plant unaligned-vector-folded unaligned-vector-folded.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(<4 x i32> zeroinitializer) == zeroinitializer

@g = global [24 x i8] zeroinitializer, align 64

define <4 x i32> @f(<4 x i32> %v0) {
b0:
  %v1 = load <4 x i32>, ptr getelementptr (i8, ptr @g, i64 7), align 1
  %v2 = add <4 x i32> %v1, %v0
  ret <4 x i32> %v2
}
