; The argument after a <64 x i1> arrives wrong.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: byte 0 of @g1
; expected: 0x01
; actual: 0x00
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(i32 1)

@g1 = global i32 zeroinitializer, align 64

define void @f1(<64 x i1> %v0, i32 %v1) {
b0:
  store i32 %v1, ptr @g1
  ret void
}

define void @f(i32 %v0) {
b0:
  call void @f1(<64 x i1> zeroinitializer, i32 %v0)
  ret void
}
