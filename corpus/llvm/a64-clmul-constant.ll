; A carry-less product with the constant <1, 0> is folded to zero.
; fails-on: LLVM 22.1.8
; differs: lane 0 of the result
; expected: 1
; actual: 0
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f(<2 x i64> <i64 1, i64 0>) == <i64 1, i64 0>

define <2 x i64> @f(<2 x i64> %v0) {
b0:
  %v1 = call <2 x i64> @llvm.clmul.v2i64(<2 x i64> <i64 1, i64 0>, <2 x i64> %v0)
  ret <2 x i64> %v1
}

declare <2 x i64> @llvm.clmul.v2i64(<2 x i64>, <2 x i64>)
