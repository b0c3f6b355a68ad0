; Another way in which i686-gisel-byte-register.ll shows.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; message: Bad machine code: Invalid register class for subregister index
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f() == false

define i1 @f() {
b0:
  ret i1 false
}
