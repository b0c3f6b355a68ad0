; differs: the result
; expected: 0
; actual: 180 (0xb4)
; replay: phidiff check --plant trunc-i1-unmasked trunc-i1-unmasked.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i1 false) == 0

define i32 @f(i1 %v0) {
b0:
  %v1 = zext i1 %v0 to i32
  ret i32 %v1
}
