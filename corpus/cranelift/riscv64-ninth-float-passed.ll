; A ninth float is passed on the stack. The psABI puts it in a free integer register.
; fails-on: Cranelift 0.135.12
; backend: cranelift
; target: riscv64
; flags: opt_level=none
; call: @f(float 0.0, float 0.0, float 0.0, float 0.0)

declare void @outside(float, float, float, float, float, float, float, float, float)

define void @f(float %v0, float %v1, float %v2, float %v3) {
b0:
  call void @outside(float %v3, float %v2, float %v2, float %v2, float %v1, float 0.0, float %v2, float %v2, float %v0)
  ret void
}
