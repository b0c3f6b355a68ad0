; differs: the result
; expected: 0
; actual: 4615442577213095936 (0x400d589200000000)
; replay: phidiff check --plant shift64-redef-kills shift64-redef-kills.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i64 0) == 0

define i64 @f(i64 %v0) {
b0:
  %v1 = shl i64 0, %v0
  ret i64 %v1
}
