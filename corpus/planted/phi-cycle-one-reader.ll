; differs: the run
; expected: a return
; actual: no end, where the interpreter stops at step 14
; replay: phidiff check --plant phi-cycle-one-reader phi-cycle-one-reader.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=1
; call: @f(i32 1)

define void @f(i32 %v0) {
b0:
  br label %b1
b1:
  %v1 = phi i32 [ 0, %b0 ], [ %v2, %b1 ]
  %v2 = phi i32 [ %v0, %b0 ], [ %v1, %b1 ]
  %v3 = phi i32 [ 0, %b0 ], [ %v1, %b1 ]
  %v4 = add i32 %v2, %v3
  %v5 = icmp ne i32 %v4, 0
  br i1 %v5, label %b1, label %b2
b2:
  ret void
}
