; (x | 1) & 2 keeps the low bit.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; differs: the result
; expected: 0
; actual: 1
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i32 1) == 0

define i32 @f(i32 %v0) {
b0:
  %v1 = or i32 %v0, 1
  %v2 = and i32 2, %v1
  ret i32 %v2
}
