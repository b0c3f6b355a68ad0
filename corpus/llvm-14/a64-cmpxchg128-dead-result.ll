; A failed i128 cmpxchg with an unused result stores zero.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; differs: byte 0 of @g
; expected: 0x01
; actual: 0x00
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f()

@g = global i128 1, align 64

define void @f() {
b0:
  %v0 = cmpxchg ptr @g, i128 0, i128 0 seq_cst seq_cst
  ret void
}
