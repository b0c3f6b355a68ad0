; A riscv64 result that is returned by address was sought behind the last address that an outside
; call was given.
; backend: llvm
; target: riscv64
; flags: -O0
; call: @f(<4 x i32> zeroinitializer) == zeroinitializer

declare void @outside(<4 x i32>)

define <4 x i32> @f(<4 x i32> %v0) {
b0:
  call void @outside(<4 x i32> %v0)
  ret <4 x i32> zeroinitializer
}
