; Without LSE, a narrow atomic umax compares the upper bits of its operand too.
; fails-on: Cranelift 0.135.12
; backend: cranelift
; target: aarch64
; flags: opt_level=none
; call: @f(i8 0, ptr @g)

@g = global i8 1, align 64

define void @f(i8 %v0, ptr %v1) {
b0:
  %v2 = atomicrmw umax ptr %v1, i8 %v0 seq_cst
  ret void
}
