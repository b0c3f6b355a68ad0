; With soft floats, a memcpy of 20 bytes leaves bytes out.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 14.0.6
; differs: byte 9 of @g1
; expected: 0x14
; actual: 0x00
; backend: llvm
; target: x86-64
; flags: -O1 -mattr=+soft-float
; call: @f()

@g = global [24 x i8] c"\07\00\00\00\00\00\10\00\C4\14\CA\D0\E4\9F\09\85tg\0B4\07\00\F0\FF", align 64
@g1 = global [22 x i8] zeroinitializer, align 64

define void @f() {
b0:
  call void @llvm.memcpy.p0.p0.i32(ptr @g1, ptr @g, i32 20, i1 false)
  ret void
}

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
