; A load sinks below the stackrestore that frees its memory.
; fails-on: LLVM 14.0.6 19.1.7 22.1.8
; differs: byte 0 of @g1, when a signal overwrites the memory below the stack
; expected: 0x00
; actual: 0x1b
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f(i32 1)

@g1 = global [1 x i8] zeroinitializer, align 64

define void @f(i32 %v0) {
b0:
  %v1 = call ptr @llvm.stacksave.p0()
  %v2 = alloca i8, i32 %v0, align 16
  call void @llvm.memset.p0.i32(ptr %v2, i8 0, i32 1, i1 false)
  switch i32 %v0, label %b2 [
    i32 6, label %b1 ]
b1:
  ret void
b2:
  call void @llvm.memcpy.p0.p0.i32(ptr @g1, ptr %v2, i32 1, i1 false)
  call void @llvm.stackrestore.p0(ptr %v1)
  ret void
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare void @llvm.stackrestore.p0(ptr)
