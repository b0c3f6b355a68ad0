; insertelement at a variable index is wrong for lanes of odd width.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; differs: byte 4 of @g
; expected: 0x00
; actual: 0xff
; backend: llvm
; target: x86-64
; flags: -O2
; call: @f(i32 2)

@g = global <9 x i15> zeroinitializer, align 64

define void @f(i32 %v0) {
b0:
  %v1 = insertelement <9 x i15> <i15 0, i15 0, i15 -1, i15 0, i15 0, i15 0, i15 0, i15 0, i15 0>, i15 0, i32 %v0
  store <9 x i15> %v1, ptr @g
  ret void
}
