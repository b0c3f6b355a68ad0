; differs: the result
; expected: 0.0
; actual: -0.0
; replay: phidiff check --plant pool-merges-zeros pool-merges-zeros.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f() == 0.0

@g = global float zeroinitializer, align 64

define float @f() {
b0:
  store float -0.0, ptr @g
  ret float 0.0
}
