; srem reuses the quotient of an sdiv exact, which is poison.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7
; passes-on: LLVM 22.1.8
; differs: argument 1 of outside call 1, to @outside
; expected: 1
; actual: 0
; backend: llvm
; target: x86-64
; flags: -O2
; call: @f(i32 1)

declare void @outside(i32)

define i32 @f(i32 %v0) {
b0:
  %v1 = srem i32 %v0, 126
  %v2 = sdiv exact i32 %v0, 126
  call void @outside(i32 %v1)
  ret i32 %v2
}
