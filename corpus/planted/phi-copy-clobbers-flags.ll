; differs: byte 0 of @g1
; expected: 0x00
; actual: 0x01
; replay: phidiff check --plant phi-copy-clobbers-flags phi-copy-clobbers-flags.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i32 1) == false

@g = global i32 zeroinitializer, align 64
@g1 = global i32 zeroinitializer, align 64

define i1 @f(i32 %v0) {
b0:
  %v1 = cmpxchg ptr @g, i32 %v0, i32 %v0 seq_cst monotonic
  %v2 = extractvalue { i32, i1 } %v1, 0
  %v3 = icmp eq i32 %v2, %v0
  br i1 %v3, label %b2, label %b1
b1:
  %v4 = phi i1 [ false, %b0 ]
  ret i1 %v4
b2:
  store i32 1, ptr @g1
  ret i1 false
}
