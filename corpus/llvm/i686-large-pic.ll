; Position-independent code of the large model never adds the GOT's offset to its base.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 14.0.6
; differs: the run
; expected: a return
; actual: a bad read
; backend: llvm
; target: x86-32
; flags: -O2 -code-model=large -relocation-model=pic
; call: @f() == 3

@g = internal global i32 3, align 64

define i32 @f() {
b0:
  %v0 = load volatile i32, ptr @g
  ret i32 %v0
}
