; Verifier: a <3 x i32> argument is truncated to its own size.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; message: Bad machine code: Generic truncate has destination type no smaller than source
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f()

define void @f1(<3 x i32> %v0) {
b0:
  ret void
}

define void @f() {
b0:
  call void @f1(<3 x i32> zeroinitializer)
  ret void
}
