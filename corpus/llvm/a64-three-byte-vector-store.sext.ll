; Another way in which a64-three-byte-vector-store.ll shows.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: byte 2 of @g1
; expected: 0xff
; actual: 0x00
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f(ptr @g)

@g = global <3 x i64> zeroinitializer, align 64
@g1 = global <3 x i8> zeroinitializer, align 64

define void @f(ptr %v0) {
b0:
  %v1 = load <3 x i64>, ptr %v0
  %v2 = icmp eq <3 x i64> zeroinitializer, %v1
  %v3 = sext <3 x i1> %v2 to <3 x i8>
  store <3 x i8> %v3, ptr @g1
  ret void
}
