; A signext i32 argument is taken as extended to 64 bits.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the result
; expected: 0
; actual: -2409647468200329216 (0xde8f366500000000)
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(i32 0) == 0

define i64 @f(i32 signext %v0) {
b0:
  %v1 = sext i32 %v0 to i64
  ret i64 %v1
}
