; A negative i32 that is added to an address is zero-extended.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; differs: the result
; expected: 268437629 (0x1000087d)
; actual: 4563404925 (0x11000087d)
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i64 0) == 268437629

@g = global [1 x i8] zeroinitializer, align 64

define i64 @f(i64 %v0) {
b0:
  %v1 = add i64 ptrtoint (ptr getelementptr (i8, ptr @g, i64 2110) to i64), %v0
  %v2 = sext i32 -1 to i64
  %v3 = add i64 %v1, %v2
  ret i64 %v3
}
