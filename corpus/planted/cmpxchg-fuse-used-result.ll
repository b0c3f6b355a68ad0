; differs: the result
; expected: true
; actual: false
; replay: phidiff check --plant cmpxchg-fuse-used-result cmpxchg-fuse-used-result.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i32 0, i32 0, i1 false) == true

@g = global i32 zeroinitializer, align 64

define i1 @f(i32 %v0, i32 %v1, i1 %v2) {
b0:
  %v3 = cmpxchg ptr @g, i32 %v0, i32 %v1 seq_cst acquire
  %v4 = extractvalue { i32, i1 } %v3, 0
  %v5 = icmp eq i32 %v0, %v4
  br i1 %v5, label %b2, label %b1
b1:
  ret i1 %v2
b2:
  ret i1 %v5
}
