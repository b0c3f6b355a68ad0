; differs: the run
; expected: a return
; actual: a bad read in the page at 0x0 by `mov eax,[eax]` at @f+0xc
; replay: phidiff check --plant addr-through-phi-temp addr-through-phi-temp.ll
; backend: builtin
; target: x86-32
; flags: -O2 --phi-edge-split=0
; call: @f(ptr @g) == 0

@g = global i32 zeroinitializer, align 64

define i32 @f(ptr %v0) {
b0:
  br label %b2
b1:
  %v1 = load i32, ptr %v2
  ret i32 %v1
b2:
  %v2 = phi ptr [ %v0, %b0 ], [ null, %b2 ]
  br i1 false, label %b2, label %b1
}
