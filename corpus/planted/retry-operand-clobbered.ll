; differs: byte 0 of @g, when another thread writes -1 at byte 0 of @g just before access 2 of 2 to it
; expected: 0xff or the outcome of another of the 2 orders
; actual: 0x00
; replay: phidiff check --plant retry-operand-clobbered retry-operand-clobbered.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i32 0)
; rival: @g + 0 = i32 -1

@g = global i32 zeroinitializer, align 64

define void @f(i32 %v0) {
b0:
  %v1 = atomicrmw nand ptr @g, i32 %v0 seq_cst
  ret void
}
