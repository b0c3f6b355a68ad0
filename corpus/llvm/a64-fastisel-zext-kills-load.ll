; Verifier: zext in a loop kills a register that was loaded before the loop.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: Bad machine code: Virtual register killed in block, but needed live out.
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(i1 false)

@g = global i32 zeroinitializer, align 64
@g1 = global i64 zeroinitializer, align 64

define void @f(i1 %v0) {
b0:
  %v1 = load i32, ptr @g
  br label %b1
b1:
  %v2 = zext i32 %v1 to i64
  store i64 %v2, ptr @g1
  br i1 %v0, label %b1, label %b2
b2:
  ret void
}
