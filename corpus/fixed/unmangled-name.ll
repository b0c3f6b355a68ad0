; LLVM drops the leading byte of this name, so the object's symbol is `plain`.
; backend: llvm
; target: x86-64
; flags: -O2
; call: @"\01plain"(i32 1) == 2

define i32 @"\01plain"(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}
