; The bug of x64-gisel-seq-cst-store.ll on this target.
; fails-on: LLVM 22.1.8
; differs: the barriers (mfence, xchg or lock) before the return
; expected: 1, one for each seq_cst store and fence
; actual: 0
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(i32 0, ptr @g)

@g = global i32 zeroinitializer, align 64

define void @f(i32 %v0, ptr %v1) {
b0:
  store atomic i32 %v0, ptr %v1 seq_cst, align 4
  ret void
}
