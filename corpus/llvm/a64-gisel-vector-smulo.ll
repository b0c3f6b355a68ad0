; smul.with.overflow on <4 x i64> reports an overflow for 1 * 1.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 13.0.1 14.0.6 19.1.7
; differs: byte 24 of @g
; expected: 0x00
; actual: 0x01
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f()

@g = global <4 x i64> zeroinitializer, align 64

define void @f() {
b0:
  %v0 = call { <4 x i64>, <4 x i1> } @llvm.smul.with.overflow.v4i64(<4 x i64> <i64 0, i64 0, i64 0, i64 1>, <4 x i64> <i64 0, i64 0, i64 0, i64 1>)
  %v1 = extractvalue { <4 x i64>, <4 x i1> } %v0, 1
  %v2 = zext <4 x i1> %v1 to <4 x i64>
  store <4 x i64> %v2, ptr @g
  ret void
}

declare { <4 x i64>, <4 x i1> } @llvm.smul.with.overflow.v4i64(<4 x i64>, <4 x i64>)
