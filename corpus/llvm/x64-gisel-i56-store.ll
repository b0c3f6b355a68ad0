; The bug of i686-gisel-i48-store.ll on this target.
; fails-on: LLVM 22.1.8
; differs: the padding at offset 7 from @g
; expected: 0xa5
; actual: 0x00
; backend: llvm
; target: x86-64
; flags: -O0 -global-isel
; call: @f(ptr @g)

@g = global [7 x i8] zeroinitializer, align 64

define void @f(ptr %v0) {
b0:
  store i56 0, ptr %v0
  ret void
}
