; With a base pointer in the frame, the address of cmpxchg8b loses its displacement.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: byte 16 of @g1
; expected: 0x00
; actual: 0x0a
; backend: llvm
; target: x86-32
; flags: -O2
; call: @f(ptr @g, i64 -5934785543324827638, i32 0, i64 0, i32 0)

@g = global [1 x i8] zeroinitializer, align 64
@g1 = global [24 x i8] c"\E0\A9\EAYVZ\F503\85\BF\FA\AE\9F\AA\B9\0A\00\00\00\FEg\A3\AD", align 64

define void @f(ptr %v0, i64 %v1, i32 %v2, i64 %v3, i32 %v4) {
b0:
  %v5 = alloca i8, i32 %v2, align 64
  call void @llvm.memcpy.p0.p0.i32(ptr %v5, ptr %v0, i32 0, i1 false)
  %v6 = shl i32 %v4, 1
  %v7 = add i32 ptrtoint (ptr @g1 to i32), %v6
  %v8 = add i32 %v7, 16
  %v9 = inttoptr i32 %v8 to ptr
  %v10 = cmpxchg ptr %v9, i64 %v1, i64 %v3 seq_cst seq_cst
  ret void
}

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
