; Verifier: with a base pointer, an i128 atomic uses an undefined register.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; message: Bad machine code: Using an undefined physical register
; backend: llvm
; target: x86-64
; flags: -O0
; call: @f(i32 0, i32 38)

@g1 = global i128 zeroinitializer, align 64

define void @f(i32 %v0, i32 %v1) {
b0:
  %v2 = alloca i8, i32 %v1, align 128
  store i32 %v0, ptr %v2
  store atomic i128 0, ptr @g1 release, align 16
  ret void
}
