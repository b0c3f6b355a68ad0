; The carry of an i64 addition is inverted.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 19.1.7
; differs: the result
; expected: 0
; actual: 4294967296 (0x100000000)
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(i64 0) == 0

define i64 @f(i64 %v0) {
b0:
  %v1 = add i64 %v0, 0
  ret i64 %v1
}
