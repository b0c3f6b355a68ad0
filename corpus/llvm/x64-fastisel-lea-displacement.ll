; Verifier: a displacement does not fit 32 bits.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; message: Bad machine code: Displacement in address must fit into N-bit signed integer
; backend: llvm
; target: x86-64
; flags: -O1 -fast-isel
; call: @f()

@g2 = global i32 zeroinitializer, align 64

define void @f() {
b0:
  %v0 = add i32 -2147483648, -1
  store i32 %v0, ptr @g2, align 4
  br label %b1
b1:
  %v1 = phi i32 [ -2147483648, %b0 ], [ %v2, %b1 ]
  %v2 = sub i32 %v1, 1
  %v3 = icmp eq i32 %v2, %v0
  br i1 %v3, label %b2, label %b1
b2:
  ret void
}
