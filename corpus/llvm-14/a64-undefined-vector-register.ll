; Verifier: a vector pseudo instruction expands to a use of an undefined register.
; fails-on: LLVM 14.0.6
; passes-on: LLVM 13.0.1 19.1.7 22.1.8
; message: Bad machine code: Using an undefined physical register
; backend: llvm
; target: aarch64
; flags: -O2
; call: @f(<16 x i8> zeroinitializer)

@g = global <15 x i32> zeroinitializer, align 64
@g1 = global [265 x i8] zeroinitializer, align 64

define void @f2(<15 x i32> %v0) {
b0:
  ret void
}

define void @f(<16 x i8> %v0) {
b0:
  %v1 = icmp eq <16 x i8> zeroinitializer, %v0
  %v2 = sext <16 x i1> %v1 to <16 x i8>
  %v3 = select <16 x i1> %v1, <16 x i8> %v0, <16 x i8> %v2
  %v4 = bitcast <16 x i8> %v3 to <2 x i64>
  %v5 = add <2 x i64> %v4, <i64 0, i64 1>
  %v6 = load <15 x i32>, ptr @g
  call void @f2(<15 x i32> %v6)
  store <2 x i64> %v4, ptr @g1
  store <2 x i64> %v5, ptr getelementptr (i8, ptr @g1, i64 176)
  ret void
}
