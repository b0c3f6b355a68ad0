; A bitcast of an i24 to a mask gives wrong lanes. Some widths crash instead.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: byte 32 of @g
; expected: 0x00
; actual: 0x01
; backend: llvm
; target: x86-32
; flags: -O2
; call: @f()

@g = global <24 x i16> zeroinitializer, align 64

define void @f() {
b0:
  %v0 = bitcast i24 1 to <24 x i1>
  %v1 = zext <24 x i1> %v0 to <24 x i16>
  store <24 x i16> %v1, ptr @g
  ret void
}
