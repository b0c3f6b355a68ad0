; An i128 argument is not aligned to 16 bytes, as SelectionDAG expects.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 13.0.1 14.0.6 19.1.7
; differs: byte 4 of @g2
; expected: 0x00
; actual: 0x80
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f()

@g2 = global <4 x float> zeroinitializer, align 64

define void @f1(i32 %v0, i128 %v1) {
b0:
  %v2 = bitcast i128 %v1 to <4 x i32>
  store <4 x i32> %v2, ptr @g2
  ret void
}

define void @f() {
b0:
  call void @f1(i32 0, i128 0)
  ret void
}
