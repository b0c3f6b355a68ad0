; Another way in which i686-gisel-carry.ll shows.
; fails-on: LLVM 22.1.8
; differs: byte 4 of @g1
; expected: 0x00
; actual: 0x01
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f()

@g1 = global i128 zeroinitializer

define void @f() {
b0:
  %v0 = freeze i128 0
  %v1 = add i128 0, %v0
  store i128 %v1, ptr @g1
  ret void
}
