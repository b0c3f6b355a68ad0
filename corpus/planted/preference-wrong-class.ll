; differs: byte 0 of @g
; expected: 0x01
; actual: 0x00
; replay: phidiff check --plant preference-wrong-class preference-wrong-class.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i64 0, ptr @g, i8 1) == true

@g = global [1 x i8] zeroinitializer, align 64

define i1 @f(i64 %v0, ptr %v1, i8 %v2) {
b0:
  call void @llvm.memset.p0.i32(ptr %v1, i8 %v2, i32 1, i1 false)
  %v3 = icmp eq i64 %v0, 0
  ret i1 %v3
}

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
