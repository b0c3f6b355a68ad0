; The bug of x64-fastisel-signext-i1.ll on this target.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the extension to 32 bits of argument 1 of outside call 1, to @outside
; expected: 0xffffffff
; actual: 0x1
; backend: llvm
; target: x86-32
; flags: -O1 -fast-isel
; call: @f(i32 1)

declare void @outside(i1 signext)

define void @f(i32 %v0) {
b0:
  %v1 = trunc i32 %v0 to i1
  call void @outside(i1 signext %v1)
  ret void
}
