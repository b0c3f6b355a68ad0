; differs: the depth of the x87 stack at the return
; expected: 0
; actual: 1
; replay: phidiff check --plant x87-result-not-popped x87-result-not-popped.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f()

define void @f() {
b0:
  %v0 = frem float 0.0, 0.0
  ret void
}
