; Another way in which a64-gisel-constant-offset.ll shows.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; message: Bad machine code: inconsistent constant size
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i64 0) == 268435453

@g = global [1 x i8] zeroinitializer, align 64

define i64 @f(i64 %v0) {
b0:
  %v1 = add i64 ptrtoint (ptr getelementptr (i8, ptr @g, i64 -68) to i64), %v0
  %v2 = zext i32 1 to i64
  %v3 = add i64 %v1, %v2
  ret i64 %v3
}
