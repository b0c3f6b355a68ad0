; Loop strength reduction makes undef times 0 any number.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; differs: the result
; expected: 0
; actual: -1094697416 (0xbec03e38)
; backend: llvm
; target: x86-64
; flags: -O1 -fast-isel
; call: @f(i1 false) == 0

define i32 @f(i1 %v0) {
b0:
  br label %b1
b1:
  %v1 = phi i32 [ 1, %b0 ], [ %v2, %b1 ]
  %v2 = add i32 %v1, -1
  br i1 %v0, label %b1, label %b2
b2:
  %v3 = mul i32 undef, %v2
  ret i32 %v3
}
