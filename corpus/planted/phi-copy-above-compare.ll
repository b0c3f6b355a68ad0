; differs: the result
; expected: true
; actual: false
; replay: phidiff check --plant phi-copy-above-compare phi-copy-above-compare.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i32 0) == true

define i1 @f(i32 %v0) {
b0:
  %v1 = icmp eq i32 %v0, 0
  br i1 %v1, label %b2, label %b1
b1:
  ret i1 false
b2:
  %v2 = phi i1 [ %v1, %b0 ]
  ret i1 %v2
}
