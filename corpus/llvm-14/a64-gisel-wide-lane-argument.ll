; Verifier: a <2 x i104> argument is bitcast to another size.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; message: Bad machine code: bitcast sizes must match
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f()

define void @f1(<2 x i104> %v0) {
b0:
  ret void
}

define void @f() {
b0:
  call void @f1(<2 x i104> zeroinitializer)
  ret void
}
