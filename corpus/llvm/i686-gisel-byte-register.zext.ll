; Another way in which i686-gisel-byte-register.ll shows.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 13.0.1 14.0.6 19.1.7
; message: Bad machine code: Invalid register class for subregister index
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(i1 false) == 0

define i32 @f(i1 %v0) {
b0:
  br label %b1
b1:
  %v1 = phi i1 [ %v0, %b0 ]
  %v2 = zext i1 %v1 to i32
  ret i32 %v2
}
