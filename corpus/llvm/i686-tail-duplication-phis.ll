; Early tail duplication mixes up phis that read sibling phis.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: byte 0 of @g1
; expected: 0x00
; actual: 0x01
; backend: llvm
; target: x86-32
; flags: -O2
; call: @f(i32 1, i32 0, i32 0, i1 false, i32 0)

@g = global [8 x i32] [i32 0, i32 0, i32 0, i32 0, i32 2, i32 0, i32 1, i32 4], align 64
@g1 = global i32 zeroinitializer, align 64

define void @f(i32 %v0, i32 %v1, i32 %v2, i1 %v3, i32 %v4) {
b0:
  br label %b2
b1:
  br label %b2
b2:
  %v5 = phi i32 [ %v1, %b0 ], [ %v10, %b3 ], [ %v10, %b1 ], [ %v10, %b4 ]
  %v6 = phi i32 [ %v0, %b0 ], [ %v2, %b3 ], [ %v7, %b1 ], [ %v7, %b4 ]
  %v7 = phi i32 [ %v0, %b0 ], [ %v6, %b3 ], [ %v0, %b1 ], [ %v4, %b4 ]
  %v8 = getelementptr [0 x i32], ptr @g, i32 0, i32 %v5
  %v9 = load i32, ptr %v8
  %v10 = add i32 %v5, 1
  store i32 %v6, ptr @g1
  switch i32 %v9, label %b5 [
    i32 0, label %b3
    i32 1, label %b4
    i32 2, label %b1
    i32 4, label %b6 ]
b3:
  br label %b2
b4:
  br i1 %v3, label %b4, label %b2
b5:
  unreachable
b6:
  ret void
}
