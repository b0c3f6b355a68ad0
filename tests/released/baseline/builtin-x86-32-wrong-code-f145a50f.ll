; Finding wrong-code-f145a50f: wrong code (the built-in compiler)
; differs: the result
; expected: -1 (0xffffffff)
; actual: 1
; replay: phidiff check --plant sext-i1-as-byte builtin-x86-32-wrong-code-f145a50f.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f(i1 true) == -1

define i32 @f(i1 %v0) {
b0:
  %v1 = sext i1 %v0 to i32
  ret i32 %v1
}
