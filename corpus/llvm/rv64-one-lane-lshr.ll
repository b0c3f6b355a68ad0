; lshr of a <1 x i32> shifts in the register's upper half.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: byte 3 of @g
; expected: 0x00
; actual: 0x80
; backend: llvm
; target: riscv64
; flags: -O2
; call: @f(i32 0, i32 0)

@g = global <1 x i32> zeroinitializer, align 64

define void @f(i32 %v0, i32 %v1) {
b0:
  %v2 = insertelement <1 x i32> zeroinitializer, i32 %v1, i32 %v0
  %v3 = lshr <1 x i32> %v2, <i32 1>
  br label %b1
b1:
  store <1 x i32> %v3, ptr @g
  ret void
}
