; The optimiser turns the select into a 128-bit minimum, and lowering that panics.
; fails-on: Cranelift 0.135.12
; backend: cranelift
; target: aarch64
; flags: opt_level=speed has_lse
; call: @f()

@g = global i128 zeroinitializer, align 64

define void @f() {
b0:
  %v0 = icmp ugt i128 -136817022219997825962114036004873338880, 156950990006815442211713235048145
  %v1 = select i1 %v0, i128 156950990006815442211713235048145, i128 -136817022219997825962114036004873338880
  store i128 %v1, ptr @g, align 16
  ret void
}
