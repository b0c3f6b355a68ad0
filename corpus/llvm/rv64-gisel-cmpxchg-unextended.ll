; An i32 cmpxchg compares the upper half of its register too.
; fails-on: LLVM 22.1.8
; differs: byte 0 of @g
; expected: 0x00
; actual: 0xce
; backend: llvm
; target: riscv64
; flags: -O0 -global-isel
; call: @f(i32 0, i32 -1039397682)

@g = global i32 -1039397682, align 64

define void @f(i32 %v0, i32 %v1) {
b0:
  %v2 = cmpxchg ptr @g, i32 %v1, i32 %v0 seq_cst seq_cst
  ret void
}
