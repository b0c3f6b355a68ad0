; Crash: with AVX-512, a <1 x i1> argument cannot be copied to its register.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: Cannot emit physreg copy instruction
; backend: llvm
; target: x86-64
; flags: -O2 -mattr=+avx512vl,+avx512bw,+avx512dq,+avx512cd
; call: @f()

define void @f1(<1 x i1> %v0) {
b0:
  ret void
}

define void @f() {
b0:
  %v0 = add <1 x i1> zeroinitializer, <i1 true>
  br label %b1
b1:
  call void @f1(<1 x i1> %v0)
  ret void
}
