; Verifier: a <2 x i23> result has a register without a type.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; message: Bad machine code: Generic instruction is missing a virtual register type
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f()

define <2 x i23> @f1() {
b0:
  ret <2 x i23> zeroinitializer
}

define void @f() {
b0:
  %v0 = call <2 x i23> @f1()
  ret void
}
