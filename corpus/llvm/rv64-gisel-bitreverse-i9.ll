; bitreverse of an i9 loses the top bit.
; fails-on: LLVM 19.1.7 22.1.8
; differs: the result
; expected: 256 (0x100)
; actual: 0
; backend: llvm
; target: riscv64
; flags: -O0 -global-isel
; call: @f() == 256

define i32 @f() {
b0:
  %v0 = call i9 @llvm.bitreverse.i9(i9 1)
  %v1 = zext i9 %v0 to i32
  ret i32 %v1
}

declare i9 @llvm.bitreverse.i9(i9)
