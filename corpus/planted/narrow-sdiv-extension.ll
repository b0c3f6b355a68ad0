; differs: the run
; expected: a return
; actual: a division error in `idiv cl` at @f+0xd
; replay: phidiff check --plant narrow-sdiv-extension narrow-sdiv-extension.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i8 0) == 0

define i8 @f(i8 %v0) {
b0:
  %v1 = sdiv i8 %v0, 1
  ret i8 %v1
}
