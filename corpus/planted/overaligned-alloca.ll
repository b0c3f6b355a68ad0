; differs: argument 1 of outside call 1, to @outside
; expected: 0
; actual: 1241686445 (0x4a02a1ad)
; replay: phidiff check --plant overaligned-alloca overaligned-alloca.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i32 0)

declare void @outside(i32)

define void @f(i32 %v0) {
b0:
  %v1 = alloca [4 x i32], align 32
  call void @outside(i32 %v0)
  ret void
}
