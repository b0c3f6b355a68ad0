; unicorn's `fmax` gives a NaN for a signalling NaN, so @single and @double must get no verdict.
; backend: llvm
; target: riscv64
; flags: -O2
; call: @single(float 0x7FF4000000000000) == 0
; call: @double(double 0x7FF4000000000000) == 0
; call: @quiet(float 0x7FF8000000000000) == 0

define i8 @single(float %x) {
  %n = call i8 @llvm.fptoui.sat.i8.f32(float %x)
  ret i8 %n
}

define i8 @double(double %x) {
  %n = call i8 @llvm.fptoui.sat.i8.f64(double %x)
  ret i8 %n
}

define i8 @quiet(float %x) {
  %n = call i8 @llvm.fptoui.sat.i8.f32(float %x)
  ret i8 %n
}

declare i8 @llvm.fptoui.sat.i8.f32(float)
declare i8 @llvm.fptoui.sat.i8.f64(double)
