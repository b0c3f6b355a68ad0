; message: an SSE constant cannot be stored without a register
; replay: phidiff check --plant undef-vector-no-scratch undef-vector-no-scratch.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=1
; call: @f() == zeroinitializer

define <4 x i32> @f() {
b0:
  br label %b1
b1:
  %v0 = phi <4 x i32> [ zeroinitializer, %b0 ]
  ret <4 x i32> %v0
}
