; differs: the result
; expected: 0
; actual: 1
; replay: phidiff check --plant trunc-i1-unmasked trunc-i1-unmasked.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i32 2, i32 1, i32 0) == 0

define i32 @f(i32 %v0, i32 %v1, i32 %v2) {
b0:
  %v3 = trunc i32 %v0 to i1
  %v4 = select i1 %v3, i32 %v1, i32 %v2
  ret i32 %v4
}
