; differs: the result
; expected: 1
; actual: 0
; replay: phidiff check --plant inner-jump-deleted inner-jump-deleted.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=1
; call: @f(i32 0, i32 1) == 1

define i32 @f(i32 %v0, i32 %v1) {
b0:
  switch i32 %v0, label %b1 [
    i32 10, label %b2
    i32 12, label %b2
    i32 14, label %b2
    i32 4194308, label %b1 ]
b1:
  ret i32 %v1
b2:
  ret i32 0
}
