; The combiner never ends on srem of an i2 by 1.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 14.0.6 19.1.7
; message: the compiler runs out of time or memory
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i32 0) == 0

define i32 @f(i32 %v0) {
b0:
  %v1 = trunc i32 %v0 to i2
  %v2 = srem i2 %v1, 1
  %v3 = zext i2 %v2 to i32
  ret i32 %v3
}
