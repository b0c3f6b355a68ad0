; RegBankSelect crashes on a shuffle that repeats a lane of its second operand.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7
; passes-on: LLVM 22.1.8
; message: segmentation fault
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f()

@g1 = global <2 x i32> zeroinitializer, align 64

define void @f() {
b0:
  %v0 = shufflevector <2 x i32> zeroinitializer, <2 x i32> zeroinitializer, <2 x i32> <i32 3, i32 3>
  store <2 x i32> %v0, ptr @g1
  ret void
}
