; Verifier: urem by a 64-bit constant uses an undefined register.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: Bad machine code: Using an undefined physical register
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(i64 0) == 0

define i64 @f(i64 %v0) {
b0:
  %v1 = urem i64 %v0, -1099511627583
  ret i64 %v1
}
