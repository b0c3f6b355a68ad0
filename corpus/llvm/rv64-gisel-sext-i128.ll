; 1 times an i32 that is sign-extended to i128 comes out zero-extended.
; fails-on: LLVM 19.1.7 22.1.8
; differs: byte 4 of @g
; expected: 0xff
; actual: 0x00
; backend: llvm
; target: riscv64
; flags: -O2 -global-isel
; call: @f(i32 -1)

@g = global i128 zeroinitializer, align 64

define void @f(i32 %v0) {
b0:
  %v1 = sext i32 %v0 to i128
  %v2 = mul i128 1, %v1
  store i128 %v2, ptr @g
  ret void
}
