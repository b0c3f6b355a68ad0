; Verifier: with AVX-512, a masked load leaves a kill unrecorded.
; fails-on: LLVM 19.1.7 22.1.8
; message: Bad machine code: Kill missing from LiveVariables
; backend: llvm
; target: x86-64
; flags: -O2 -mattr=+avx512vl,+avx512bw,+avx512dq,+avx512cd
; call: @f(<4 x i32> zeroinitializer, i32 0)

@g = global <4 x i32> zeroinitializer, align 64
@g1 = global <4 x i32> zeroinitializer, align 64

define void @f(<4 x i32> %v0, i32 %v1) {
b0:
  %v2 = getelementptr i8, ptr @g, i32 %v1
  %v3 = load <4 x i32>, ptr %v2
  %v4 = icmp eq <4 x i32> zeroinitializer, %v0
  %v5 = select <4 x i1> %v4, <4 x i32> %v3, <4 x i32> %v0
  %v6 = extractelement <4 x i32> %v0, i32 0
  store <4 x i32> %v5, ptr @g1
  store i32 %v6, ptr @g1
  ret void
}
