; Verifier: an i128 cmpxchg of an extended load defines a register twice.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; message: Bad machine code: Multiple virtual register defs in SSA form
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f(ptr @g)

@g = global i128 zeroinitializer, align 64

define void @f(ptr %v0) {
b0:
  %v1 = load i32, ptr %v0
  %v2 = zext i32 %v1 to i128
  %v3 = cmpxchg ptr @g, i128 0, i128 %v2 acquire acquire
  ret void
}
