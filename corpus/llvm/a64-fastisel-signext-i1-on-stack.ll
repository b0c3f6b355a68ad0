; A signext i1 argument on the stack is stored zero-extended.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the extension to 8 bits of argument 9 of outside call 1, to @outside
; expected: 0xff
; actual: 0x1
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(i32 0, i1 true, i1 false, i1 false, i1 false, i1 false, i32 0, i32 0, i32 0)

declare void @outside(i32, i32, i32, i32, i1, i1, i1, i1, i1 signext)

define void @f(i32 %v0, i1 %v1, i1 %v2, i1 %v3, i1 %v4, i1 %v5, i32 %v6, i32 %v7, i32 %v8) {
b0:
  call void @outside(i32 %v8, i32 %v7, i32 %v6, i32 %v0, i1 %v5, i1 %v4, i1 %v3, i1 %v2, i1 signext %v1)
  ret void
}
