; Without LSE, a 32-bit compare-and-swap compares all 64 bits of the expected value's register.
; fails-on: Cranelift 0.135.12
; backend: cranelift
; target: aarch64
; flags: opt_level=none
; call: @f(i32 0, ptr @g, i32 1)

@g = global i32 zeroinitializer, align 64

define void @f(i32 %v0, ptr %v1, i32 %v2) {
b0:
  %v3 = cmpxchg ptr %v1, i32 %v0, i32 %v2 seq_cst seq_cst
  ret void
}
