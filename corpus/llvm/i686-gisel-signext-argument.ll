; A signext i8 argument is passed zero-extended.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 13.0.1 14.0.6 19.1.7
; differs: the extension to 32 bits of argument 1 of outside call 1, to @outside
; expected: 0xffffffff
; actual: 0xff
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(i8 -1)

declare void @outside(i8 signext)

define void @f(i8 signext %v0) {
b0:
  call void @outside(i8 signext %v0)
  ret void
}
