; The legalizer never ends on zext of a <3 x i1>.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; message: the compiler runs out of time or memory
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f()
; noise: 738780114

@results3 = global [36 x i8] zeroinitializer, align 64

define void @helper29(<3 x i1> %v0) {
b0:
  %v1 = zext <3 x i1> %v0 to <3 x i8>
  store <3 x i8> %v1, ptr getelementptr (i8, ptr @results3, i64 4)
  ret void
}

define ptr @f() {
b0:
  ret ptr @helper29
}
