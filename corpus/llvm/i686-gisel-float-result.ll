; A floating result is not moved to the x87 stack. On some runs llc crashes instead.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the result
; expected: 8.0
; actual: 0.0
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(float 8.0) == 8.0

define float @f(float %v0) {
b0:
  ret float %v0
}
