; A signext i1 argument is taken as zero-extended.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; differs: the result
; expected: 1
; actual: -1 (0xff)
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i1 true) == 1

define i8 @f(i1 signext %v0) {
b0:
  %v1 = zext i1 %v0 to i8
  ret i8 %v1
}
