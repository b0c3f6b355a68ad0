; Another way in which i686-gisel-hidden-result-pointer.ll shows.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 19.1.7
; differs: the stack's alignment at outside call 1, to @outside
; expected: 16 bytes
; actual: 4 bytes
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f(i64 0)

declare void @outside()

define i128 @f1(i64 %v0) {
b0:
  ret i128 0
}

define void @f(i64 %v0) {
b0:
  br label %b1
b1:
  %v1 = phi i64 [ %v0, %b0 ]
  %v2 = call i128 @f1(i64 %v1)
  call void @outside()
  ret void
}
