; The bug of x64-fastisel-lea-displacement.ll on this target.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; message: Bad machine code: Displacement in address must fit into N-bit signed integer
; backend: llvm
; target: x86-32
; flags: -O1 -fast-isel
; call: @f(i32 0)

define void @f(i32 %v0) {
b0:
  br label %b1
b1:
  %v1 = add i32 -1, -1
  %v2 = icmp eq i32 %v0, %v1
  br i1 %v2, label %b1, label %b2
b2:
  ret void
}
