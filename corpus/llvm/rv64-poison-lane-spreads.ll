; A lane that is poison after fptoui spoils the lane beside it.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: byte 4 of @g1
; expected: 0x00
; actual: 0xff
; backend: llvm
; target: riscv64
; flags: -O2
; call: @f()

@g1 = global <15 x i8> zeroinitializer, align 64

define void @f() {
b0:
  %v0 = fptoui <15 x float> <float 0.0, float 0.0, float 0.0, float 0x7FF0000000000000, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0> to <15 x i8>
  store <15 x i8> %v0, ptr @g1
  ret void
}
