; The emulator put `rax` back after a `cmpxchg` that would have succeeded but for the rival.
; backend: llvm
; target: x86-64
; flags: -O2
; call: @f(i32 7)
; rival: @cell = i32 0

@cell = global i32 7
@seen = global i32 1

define i1 @f(i32 %expected) {
  %pair = cmpxchg ptr @cell, i32 %expected, i32 0 seq_cst seq_cst
  %old = extractvalue { i32, i1 } %pair, 0
  %swapped = extractvalue { i32, i1 } %pair, 1
  store i32 %old, ptr @seen
  ret i1 %swapped
}
