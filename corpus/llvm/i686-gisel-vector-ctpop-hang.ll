; The bug of x64-gisel-vector-ctpop-hang.ll on this target.
; fails-on: LLVM 19.1.7 22.1.8
; message: the compiler runs out of time or memory
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(<2 x i32> zeroinitializer) == zeroinitializer

define <2 x i32> @f(<2 x i32> %v0) {
b0:
  %v1 = call <2 x i32> @llvm.ctpop.v2i32(<2 x i32> %v0)
  ret <2 x i32> %v1
}

declare <2 x i32> @llvm.ctpop.v2i32(<2 x i32>)
