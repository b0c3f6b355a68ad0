; differs: byte 0 of @g
; expected: 0x00
; actual: 0x01
; replay: phidiff check --plant live-loop-one-pass live-loop-one-pass.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=1
; call: @f(i32 0)

@g = global i32 zeroinitializer, align 64

define void @f(i32 %v0) {
b0:
  br label %b1
b1:
  %v1 = phi i64 [ 2, %b0 ], [ %v2, %b2 ]
  br label %b2
b2:
  store i32 %v0, ptr @g
  %v2 = add i64 %v1, -1
  %v3 = icmp eq i64 %v2, 0
  br i1 %v3, label %b3, label %b1
b3:
  ret void
}
