; A store of an i48 constant writes past its six bytes.
; fails-on: LLVM 22.1.8
; differs: byte 6 of @g1
; expected: 0x00
; actual: 0xff
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(i32 0, ptr @f1, i32 0)

@g1 = global [8 x i8] zeroinitializer, align 64

define fastcc i32 @f1(i32 %v0, i48 %v1, i32 %v2) {
b0:
  store i48 -1, ptr @g1, align 8
  ret i32 0
}

define void @f(i32 %v0, ptr %v1, i32 %v2) {
b0:
  %v3 = call fastcc i32 %v1(i32 noundef %v2, i48 0, i32 %v0)
  ret void
}
