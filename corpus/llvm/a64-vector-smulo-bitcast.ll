; A bitcast of a vector overflow intrinsic's flags reads its values instead.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: the result
; expected: 0
; actual: 1
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f(<8 x i16> <i16 1, i16 0, i16 0, i16 0, i16 0, i16 0, i16 0, i16 0>, <8 x i16> <i16 1, i16 0, i16 0, i16 0, i16 0, i16 0, i16 0, i16 0>) == 0

define i8 @f(<8 x i16> %v0, <8 x i16> %v1) {
b0:
  %v2 = call { <8 x i16>, <8 x i1> } @llvm.smul.with.overflow.v8i16(<8 x i16> %v0, <8 x i16> %v1)
  %v3 = extractvalue { <8 x i16>, <8 x i1> } %v2, 1
  %v4 = bitcast <8 x i1> %v3 to i8
  ret i8 %v4
}

declare { <8 x i16>, <8 x i1> } @llvm.smul.with.overflow.v8i16(<8 x i16>, <8 x i16>)
