; (x & 1) >> 1 becomes a left shift.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; differs: the result
; expected: 0
; actual: -2147483648 (0x80000000)
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i32 1) == 0

define i32 @f(i32 %v0) {
b0:
  %v1 = and i32 %v0, 1
  %v2 = lshr i32 %v1, 1
  ret i32 %v2
}
