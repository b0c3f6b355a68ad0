; Verifier: splitting a <5 x i32> phi leaves a phi after other instructions.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; message: Bad machine code: Found PHI instruction after non-PHI
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f() == 0

@g1 = global <5 x i32> zeroinitializer, align 64

define i32 @f() {
b0:
  br label %b1
b1:
  %v0 = phi <5 x i32> [ zeroinitializer, %b0 ]
  %v1 = phi i32 [ 0, %b0 ]
  store <5 x i32> %v0, ptr @g1
  ret i32 %v1
}
