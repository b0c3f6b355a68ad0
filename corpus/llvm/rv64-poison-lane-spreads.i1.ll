; Another way in which rv64-poison-lane-spreads.ll shows.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: byte 4 of @g
; expected: 0x01
; actual: 0x00
; backend: llvm
; target: riscv64
; flags: -O2
; call: @f(float 1.0)

@g = global <9 x i32> zeroinitializer, align 64

define void @f(float %v0) {
b0:
  %v1 = fptosi float %v0 to i1
  %v2 = insertelement <9 x i1> <i1 false, i1 true, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false>, i1 %v1, i32 0
  %v3 = zext <9 x i1> %v2 to <9 x i32>
  store <9 x i32> %v3, ptr @g
  ret void
}
