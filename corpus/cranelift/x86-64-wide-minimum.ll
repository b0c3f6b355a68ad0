; The optimiser makes a 128-bit minimum, which has no lowering.
; fails-on: Cranelift 0.135.12
; backend: cranelift
; target: x86-64
; flags: opt_level=speed sse42 has_popcnt
; call: @f()

@g = global i128 zeroinitializer, align 64

define void @f() {
b0:
  %v0 = call i128 @llvm.smin.i128(i128 1, i128 0)
  store i128 %v0, ptr @g, align 16
  ret void
}

declare i128 @llvm.smin.i128(i128, i128)
