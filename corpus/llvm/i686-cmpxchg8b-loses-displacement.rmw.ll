; Another way in which i686-cmpxchg8b-loses-displacement.ll shows.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: byte 0 of @g
; expected: 0x00
; actual: 0x01
; backend: llvm
; target: x86-32
; flags: -O2
; call: @f(i32 0, ptr @g1, i32 0, i64 1)

@g = global [96 x i8] zeroinitializer, align 64
@g1 = global [1 x i8] zeroinitializer, align 64

define void @f(i32 %v0, ptr %v1, i32 %v2, i64 %v3) {
b0:
  %v4 = alloca [5 x i32], align 64
  call void @llvm.lifetime.start.p0(i64 -1, ptr %v4)
  %v5 = alloca i8, i32 %v2, align 4
  call void @llvm.memcpy.p0.p0.i32(ptr %v5, ptr %v1, i32 0, i1 false)
  %v6 = getelementptr i64, ptr getelementptr (i8, ptr @g, i64 64), i32 %v0
  %v7 = atomicrmw add ptr %v6, i64 %v3 seq_cst
  ret void
}

declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
