; differs: the stack's alignment at outside call 1, to @outside
; expected: 16 bytes
; actual: 4 bytes
; replay: phidiff check --plant call-misaligns-stack call-misaligns-stack.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f()

declare void @outside(i32)

define void @f() {
b0:
  call void @outside(i32 0)
  ret void
}
