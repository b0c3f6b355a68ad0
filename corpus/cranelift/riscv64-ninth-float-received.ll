; A ninth float is expected on the stack. The psABI puts it in a free integer register.
; fails-on: Cranelift 0.135.12
; backend: cranelift
; target: riscv64
; flags: opt_level=none
; call: @f(float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, i32 1) == 1

define i32 @f(float %v0, float %v1, float %v2, float %v3, float %v4, float %v5, float %v6, float %v7, float %v8, i32 %v9) {
b0:
  ret i32 %v9
}
