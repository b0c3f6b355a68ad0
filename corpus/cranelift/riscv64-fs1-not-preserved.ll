; The preserved register fs1 (f9) is used without being saved.
; fails-on: Cranelift 0.135.12
; backend: cranelift
; target: riscv64
; flags: opt_level=none
; call: @f(i64 4294967289) == 0.0

define float @f(i64 %v0) {
b0:
  switch i64 %v0, label %b1 [
    i64 4294967281, label %b1
    i64 4294967300, label %b2
    i64 4294967292, label %b2 ]
b1:
  %v1 = phi float [ 0.0, %b0 ], [ 0.0, %b0 ]
  ret float %v1
b2:
  ret float 0.0
}
