; smul.with.overflow of an i2 reports an overflow for 1 * -2.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; differs: the result
; expected: false
; actual: true
; backend: llvm
; target: x86-64
; flags: -O2
; call: @f(i32 1) == false

define i1 @f(i32 %v0) {
b0:
  %v1 = trunc i32 %v0 to i2
  %v2 = call { i2, i1 } @llvm.smul.with.overflow.i2(i2 %v1, i2 -2)
  %v3 = extractvalue { i2, i1 } %v2, 1
  ret i1 %v3
}

declare { i2, i1 } @llvm.smul.with.overflow.i2(i2, i2)
