; sil and dil are used, which mean dh and bh in 32-bit code.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: byte 2 of @g
; expected: 0x01
; actual: 0x00
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(i8 1, i8 0) == 0

@g = global [4 x i8] zeroinitializer, align 64

define i8 @f(i8 %v0, i8 %v1) {
b0:
  %v2 = zext i8 %v0 to i16
  %v3 = add i16 0, %v2
  store i16 %v3, ptr getelementptr (i8, ptr @g, i64 2)
  ret i8 %v1
}
