; Flags are kept live across the loop of an i128 cmpxchg, which overwrites them.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: the result
; expected: 0
; actual: -1 (0xffffffff)
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f(i32 1) == 0

@g = global i128 zeroinitializer, align 64

define i32 @f(i32 %v0) {
b0:
  %v1 = icmp eq i32 %v0, 0
  %v2 = cmpxchg ptr @g, i128 0, i128 0 seq_cst seq_cst
  %v3 = sext i1 %v1 to i32
  ret i32 %v3
}
