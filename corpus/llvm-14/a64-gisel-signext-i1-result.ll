; A signext i1 result is zero-extended.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; differs: the extension to 32 bits of the result
; expected: 0xffffffff
; actual: 0x1
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f(i1 true) == true

define signext i1 @f(i1 %v0) {
b0:
  ret i1 %v0
}
