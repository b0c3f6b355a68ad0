; differs: byte 0 of @g, when another thread writes 0 at byte 0 of @g just before access 2 of 2 to it
; expected: 0x00 or the outcome of another of the 2 orders
; actual: 0x01
; replay: phidiff check --plant lock-prefix-dropped lock-prefix-dropped.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f()
; rival: @g + 0 = i32 0

@g = global i32 1, align 64

define void @f() {
b0:
  %v0 = atomicrmw add ptr @g, i32 0 seq_cst
  ret void
}
