; differs: the result
; expected: -0.0
; actual: 0.0
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f(float -1.0, float 0.0) == -0.0

define float @f(float %v0, float %v1) {
b0:
  %v2 = call float @llvm.fma.f32(float %v1, float %v0, float %v1)
  %v3 = fneg float %v2
  ret float %v3
}

declare float @llvm.fma.f32(float, float, float)
