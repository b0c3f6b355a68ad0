; differs: byte 1 of @g
; expected: 0xff
; actual: 0xfe
; replay: phidiff check --plant memset-sign-smear memset-sign-smear.ll
; backend: builtin
; target: x86-32
; flags: -Om1 --phi-edge-split=0
; call: @f()

@g = global [2 x i8] zeroinitializer, align 64

define void @f() {
b0:
  call void @llvm.memset.p0.i32(ptr @g, i8 -1, i32 2, i1 false)
  ret void
}

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
