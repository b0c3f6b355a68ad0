; LLVM 22 calls `__umodti3` for @wide and aligns its arguments in a way of its own. No x86-32 library
; has that routine, so @wide must get no verdict.
; backend: llvm
; target: x86-32
; flags: -O2
; call: @wide(i96 1)
; call: @narrow(i64 1) == 2

define i96 @wide(i96 %x) {
  %r = call i96 @llvm.fshl.i96(i96 %x, i96 %x, i96 %x)
  ret i96 %r
}

define i64 @narrow(i64 %x) {
  %r = call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 %x)
  ret i64 %r
}

declare i96 @llvm.fshl.i96(i96, i96, i96)
declare i64 @llvm.fshl.i64(i64, i64, i64)
