; The legalizer crashes on bitreverse of a constant i8.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 19.1.7
; message: segmentation fault in llvm::Legalizer::legalizeMachineFunction
; backend: llvm
; target: riscv64
; flags: -O2 -global-isel
; call: @f() == -128

define i8 @f() {
b0:
  %v0 = call i8 @llvm.bitreverse.i8(i8 1)
  ret i8 %v0
}

declare i8 @llvm.bitreverse.i8(i8)
