; unicorn compares as unsigned in a narrow `ldsmax`, so @narrow must get no verdict.
; backend: llvm
; target: aarch64
; flags: -O2 -mattr=+lse
; call: @narrow()
; call: @wide()

@cell32 = global i32 1
@cell64 = global i64 1

define void @narrow() {
  %old = atomicrmw max ptr @cell32, i32 -1 seq_cst
  ret void
}

define void @wide() {
  %old = atomicrmw max ptr @cell64, i64 5 seq_cst
  ret void
}
