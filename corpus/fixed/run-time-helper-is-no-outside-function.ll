; The loader binds this name to the run-time library, so the interpreter must not expect an outside call.
; backend: llvm
; target: x86-64
; flags: -O2

declare i32 @__bswapsi2(i32)

define i32 @swapped(i32 %x) {
  %y = call i32 @__bswapsi2(i32 %x)
  ret i32 %y
}
