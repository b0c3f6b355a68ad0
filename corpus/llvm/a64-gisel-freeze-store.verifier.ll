; Another way in which a64-gisel-freeze-store.ll shows.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; message: Bad machine code: Invalid subregister index for virtual register
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i8 0, i1 false)

@g = global i8 zeroinitializer, align 64

define void @f(i8 %v0, i1 %v1) {
b0:
  br i1 %v1, label %b2, label %b1
b1:
  %v2 = icmp sgt i8 0, 0
  br i1 %v2, label %b1, label %b2
b2:
  %v3 = phi i8 [ 0, %b0 ], [ %v0, %b1 ]
  %v4 = freeze i8 %v3
  store i8 %v4, ptr @g
  ret void
}
