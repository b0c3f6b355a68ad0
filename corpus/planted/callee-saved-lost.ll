; differs: the preserved register ebx
; expected: 0xa8de6698
; actual: 0x6e02a200
; replay: phidiff check --plant callee-saved-lost callee-saved-lost.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(ptr @outside1, i8 0)

declare void @outside()
declare void @outside1(i8)

define void @f(ptr %v0, i8 %v1) {
b0:
  call void @outside()
  call void %v0(i8 zeroext %v1)
  ret void
}
