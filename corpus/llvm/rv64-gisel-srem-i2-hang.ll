; The bug of a64-gisel-srem-i2-hang.ll on this target.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 19.1.7
; message: the compiler runs out of time or memory
; backend: llvm
; target: riscv64
; flags: -O2 -global-isel
; call: @f(i32 0) == 0

define i32 @f(i32 %v0) {
b0:
  %v1 = trunc i32 %v0 to i2
  %v2 = srem i2 %v1, 1
  %v3 = zext i2 %v2 to i32
  ret i32 %v3
}
