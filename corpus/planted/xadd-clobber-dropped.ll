; differs: byte 0 of @g
; expected: 0x03
; actual: 0x02
; replay: phidiff check --plant xadd-clobber-dropped xadd-clobber-dropped.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i32 1)

@g = global i32 zeroinitializer, align 64

define void @f(i32 %v0) {
b0:
  br label %b3
b1:
  ret void
b2:
  %v1 = atomicrmw add ptr @g, i32 %v0 seq_cst
  br label %b3
b3:
  %v2 = phi i32 [ 4, %b0 ], [ %v3, %b2 ]
  %v3 = add i32 %v2, -1
  %v4 = icmp sgt i32 %v3, 0
  br i1 %v4, label %b2, label %b1
}
