; A branch on the and of a compare and fcmp true goes the wrong way.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the run
; expected: a return
; actual: no end, where the interpreter stops at step 8
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(float 0.0, float 0.0, i8 0)

define void @f(float %v0, float %v1, i8 %v2) {
b0:
  br label %b1
b1:
  %v3 = phi i8 [ 0, %b0 ], [ %v2, %b1 ]
  %v4 = add i8 %v3, -1
  %v5 = icmp eq i8 %v4, 0
  %v6 = fcmp true float %v1, %v0
  %v7 = and i1 %v5, %v6
  br i1 %v7, label %b1, label %b2
b2:
  ret void
}
