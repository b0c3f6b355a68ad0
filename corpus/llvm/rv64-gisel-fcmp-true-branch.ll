; The bug of a64-gisel-fcmp-true-branch.ll on this target.
; fails-on: LLVM 19.1.7 22.1.8
; differs: the result
; expected: 0
; actual: 1
; backend: llvm
; target: riscv64
; flags: -O0 -global-isel
; call: @f(float 0xFFF8000000000000, i32 0) == 0

define i32 @f(float %v0, i32 %v1) {
b0:
  br label %b1
b1:
  %v2 = phi i32 [ 1, %b0 ], [ %v1, %b1 ]
  %v3 = icmp sgt i32 %v2, 0
  %v4 = fcmp true float %v0, %v0
  %v5 = and i1 %v3, %v4
  br i1 %v5, label %b1, label %b2
b2:
  ret i32 %v2
}
