; Another way in which a64-fastisel-sext-loaded-i1.ll shows.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: Bad machine code: Invalid subregister index for virtual register
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f() == 0

@g = global i1 zeroinitializer, align 64

define i64 @f() {
b0:
  %v0 = load i1, ptr @g
  br label %b1
b1:
  %v1 = sext i1 %v0 to i64
  ret i64 %v1
}
