; A frozen i8 is stored from the wrong register.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: byte 0 of @g
; expected: 0x01
; actual: 0x00
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i8 1)

@g = global i8 zeroinitializer, align 64

define void @f(i8 %v0) {
b0:
  br label %b2
b1:
  ret void
b2:
  %v1 = phi i8 [ 0, %b0 ], [ %v0, %b2 ]
  %v2 = freeze i8 %v1
  store i8 %v2, ptr @g
  %v3 = icmp eq i8 %v1, 0
  br i1 %v3, label %b2, label %b1
}
