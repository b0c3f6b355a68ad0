; differs: the run
; expected: a return
; actual: a division error in `div edx` at @f+0xf
; replay: phidiff check --plant div-second-output div-second-output.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i32 0, i32 0) == 0

define i32 @f(i32 %v0, i32 %v1) {
b0:
  %v2 = udiv i32 %v0, 1
  %v3 = add i32 %v1, %v2
  ret i32 %v3
}
