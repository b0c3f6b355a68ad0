; differs: what the function does first
; expected: a return
; actual: a call to @outside
; replay: phidiff check --plant switch64-low-half switch64-low-half.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i64 -1)

declare void @outside()

define void @f(i64 %v0) {
b0:
  switch i64 %v0, label %b1 [
    i64 9223372019674906623, label %b2 ]
b1:
  ret void
b2:
  call void @outside()
  ret void
}
