; differs: the run
; expected: a return
; actual: no end, where the interpreter stops at step 6
; replay: phidiff check --plant cmpxchg-fuse-any-predicate cmpxchg-fuse-any-predicate.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(i32 0, i32 0)

@g = global i32 zeroinitializer, align 64

define void @f(i32 %v0, i32 %v1) {
b0:
  br label %b1
b1:
  %v2 = cmpxchg ptr @g, i32 %v1, i32 %v0 acquire acquire
  %v3 = extractvalue { i32, i1 } %v2, 0
  %v4 = icmp ne i32 %v1, %v3
  br i1 %v4, label %b1, label %b2
b2:
  ret void
}
