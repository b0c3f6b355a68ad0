; differs: the result
; expected: 0
; actual: 1527745738 (0x5b0f8cca)
; replay: phidiff check --plant future-fixed-ignored future-fixed-ignored.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i32 0) == 0

declare void @outside()

define i32 @f(i32 %v0) {
b0:
  call void @outside()
  ret i32 %v0
}
