; differs: the result
; expected: 0
; actual: 1241686445 (0x4a02a1ad)
; replay: phidiff check --plant repoint-first-label repoint-first-label.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=1
; call: @f(i32 0, i32 0) == 0

define i32 @f(i32 %v0, i32 %v1) {
b0:
  switch i32 %v1, label %b1 [
    i32 2147418111, label %b1 ]
b1:
  %v2 = phi i32 [ %v0, %b0 ], [ %v0, %b0 ]
  ret i32 %v2
}
