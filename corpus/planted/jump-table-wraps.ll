; message: index out of bounds: the len is N but the index is N
; replay: phidiff check --plant jump-table-wraps jump-table-wraps.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i32 0)

define void @f(i32 %v0) {
b0:
  switch i32 %v0, label %b1 [
    i32 -4, label %b3
    i32 -268435461, label %b3
    i32 -2097159, label %b1
    i32 -1, label %b3
    i32 -2, label %b2
    i32 -3, label %b1
    i32 -16777220, label %b3 ]
b1:
  ret void
b2:
  ret void
b3:
  ret void
}
