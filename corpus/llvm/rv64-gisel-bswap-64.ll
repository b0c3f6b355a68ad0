; bswap of an i64 uses a sign-extended mask.
; fails-on: LLVM 19.1.7 22.1.8
; differs: the result
; expected: -7987174797909784518 (0x9127dad6d3a2883a)
; actual: -7367928612195760070 (0x99bfdbf6d3a2883a)
; backend: llvm
; target: riscv64
; flags: -O0 -global-isel
; call: @f(i64 4217800081758889873) == -7987174797909784518

define i64 @f(i64 %v0) {
b0:
  %v1 = call i64 @llvm.bswap.i64(i64 %v0)
  ret i64 %v1
}

declare i64 @llvm.bswap.i64(i64)
