; differs: the result
; expected: -1 (0xffffffff)
; actual: 1
; replay: phidiff check --plant sext-i1-as-byte sext-i1-as-byte.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i1 true) == -1

define i32 @f(i1 %v0) {
b0:
  %v1 = sext i1 %v0 to i32
  ret i32 %v1
}
