; Another way in which rv64-gisel-legalizer-crash.ll shows.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 19.1.7
; message: Bad machine code: Reading virtual register without a def
; backend: llvm
; target: riscv64
; flags: -O2 -global-isel
; call: @f(i1 false, ptr null)

@g = global i32 zeroinitializer, align 64

define void @f(i1 %v0, ptr %v1) {
b0:
  br i1 %v0, label %b2, label %b1
b1:
  ret void
b2:
  %v2 = add i32 0, 0
  %v3 = call i32 @llvm.bswap.i32(i32 %v2)
  store i32 %v3, ptr %v1
  store i32 %v2, ptr @g
  ret void
}

declare i32 @llvm.bswap.i32(i32)
