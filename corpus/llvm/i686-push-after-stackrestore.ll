; A load is folded into a push after the stackrestore that frees its memory.
; fails-on: LLVM 12.0.1 14.0.6 19.1.7 22.1.8
; differs: argument 1 of outside call 1, to @outside, when a signal overwrites the memory below the stack
; expected: 0
; actual: -2037683116 (0x868b6c54)
; backend: llvm
; target: x86-32
; flags: -O2
; call: @f(i32 0, i32 33)

declare void @outside(i32)

define void @f(i32 %v0, i32 %v1) {
b0:
  %v2 = call ptr @llvm.stacksave.p0()
  %v3 = alloca i8, i32 %v1, align 16
  store volatile i32 %v0, ptr %v3, align 4
  %v4 = load i32, ptr %v3
  call void @llvm.stackrestore.p0(ptr %v2)
  call void @outside(i32 %v4)
  ret void
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
