; A <3 x i64> truncated to <3 x i8> is stored with the wrong bytes.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: byte 1 of @g
; expected: 0x00
; actual: 0x39
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f(i64 0)

@g = global <3 x i8> zeroinitializer, align 64

define void @f(i64 %v0) {
b0:
  %v1 = insertelement <3 x i64> <i64 0, i64 0, i64 1>, i64 0, i64 %v0
  %v2 = trunc <3 x i64> %v1 to <3 x i8>
  store <3 x i8> %v2, ptr @g
  ret void
}
