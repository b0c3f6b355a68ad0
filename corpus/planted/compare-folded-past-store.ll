; differs: byte 0 of @g
; expected: 0x01
; actual: 0x00
; replay: phidiff check --plant compare-folded-past-store compare-folded-past-store.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i32 0, i32 1, ptr @g, ptr @g)

@g = global i32 zeroinitializer, align 64

define void @f(i32 %v0, i32 %v1, ptr %v2, ptr %v3) {
b0:
  %v4 = load i32, ptr %v3
  %v5 = icmp eq i32 %v4, %v0
  store i32 %v1, ptr %v3
  br i1 %v5, label %b2, label %b1
b1:
  store i32 0, ptr %v2
  ret void
b2:
  ret void
}
