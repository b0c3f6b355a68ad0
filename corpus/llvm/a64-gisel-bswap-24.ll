; Verifier: three byte stores are merged into a 24-bit G_BSWAP.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; message: Bad machine code: G_BSWAP size must be a multiple of N bits
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i32 0)

@g = global [96 x i8] zeroinitializer, align 64

define void @f(i32 %v0) {
b0:
  %v1 = lshr i32 %v0, 16
  %v2 = trunc i32 %v1 to i8
  store i8 %v2, ptr getelementptr (i8, ptr @g, i64 81)
  %v3 = lshr i32 %v0, 8
  %v4 = trunc i32 %v3 to i8
  store i8 %v4, ptr getelementptr (i8, ptr @g, i64 82)
  %v5 = trunc i32 %v0 to i8
  store i8 %v5, ptr getelementptr (i8, ptr @g, i64 83)
  ret void
}
