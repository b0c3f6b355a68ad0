; Another way in which a64-fastisel-mask-argument.ll shows.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: Bad machine code: Using a killed virtual register
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f()

@g = global i64 zeroinitializer, align 64

define void @f1(<64 x i1> %v0) {
b0:
  %v1 = bitcast <64 x i1> %v0 to i64
  store i64 %v1, ptr @g
  ret void
}

define void @f() {
b0:
  call void @f1(<64 x i1> zeroinitializer)
  ret void
}
