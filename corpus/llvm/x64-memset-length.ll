; The i32 length of llvm.memset reaches memset without zero-extension.
; fails-on: LLVM 14.0.6 19.1.7 22.1.8
; differs: the run
; expected: a return
; actual: a bad write by `memset`
; backend: llvm
; target: x86-64
; flags: -O2
; call: @f(ptr @g, i8 0, i32 0)

@g = global i32 zeroinitializer, align 64

define void @f(ptr %v0, i8 %v1, i32 %v2) {
b0:
  call void @llvm.memset.p0.i32(ptr %v0, i8 %v1, i32 %v2, i1 false)
  ret void
}

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
