; A tail call passes only half of an i128.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; differs: byte 8 of @g
; expected: 0x00
; actual: 0xe3
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f()

@g = global i128 zeroinitializer

define void @f1(i128 %v0) {
b0:
  store i128 %v0, ptr @g
  ret void
}

define void @f() {
b0:
  tail call void @f1(i128 0)
  ret void
}
