; Another way in which a64-vector-smulo-bitcast.ll shows.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: the result
; expected: 0
; actual: 4
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(<8 x i16> <i16 0, i16 0, i16 -1, i16 0, i16 0, i16 0, i16 0, i16 0>, <8 x i16> zeroinitializer) == 0

define i8 @f(<8 x i16> %v0, <8 x i16> %v1) {
b0:
  %v2 = call { <8 x i16>, <8 x i1> } @llvm.uadd.with.overflow.v8i16(<8 x i16> %v1, <8 x i16> %v0)
  %v3 = extractvalue { <8 x i16>, <8 x i1> } %v2, 1
  %v4 = bitcast <8 x i1> %v3 to i8
  ret i8 %v4
}

declare { <8 x i16>, <8 x i1> } @llvm.uadd.with.overflow.v8i16(<8 x i16>, <8 x i16>)
