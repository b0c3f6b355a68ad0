; A global that is not dso_local is accessed without its load from the GOT.
; fails-on: LLVM 22.1.8
; differs: the run
; expected: a return
; actual: a bad read in the page at 0x0 by `mov eax,[0FEDh]` at @f+0x0
; backend: llvm
; target: x86-64
; flags: -O0 -global-isel
; call: @f() == 0

@g1 = global i32 zeroinitializer, align 64

define i32 @f() {
b0:
  %v0 = load i32, ptr @g1, align 4
  ret i32 %v0
}
