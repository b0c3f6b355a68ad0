; Verifier: an add of an immediate reads a register of the wrong class.
; fails-on: LLVM 19.1.7 22.1.8
; passes-on: LLVM 13.0.1 14.0.6
; message: Bad machine code: Illegal virtual register for instruction
; backend: llvm
; target: aarch64
; flags: -O2 -global-isel
; call: @f(i32 0, ptr null, i32 0) == 0

@g1 = global i32 zeroinitializer, align 64

define i32 @f(i32 %v0, ptr %v1, i32 %v2) {
b0:
  switch i32 %v0, label %b5 [
    i32 65528, label %b1
    i32 65530, label %b4
    i32 65531, label %b6 ]
b1:
  %v3 = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %v0, i32 363547458)
  %v4 = extractvalue { i32, i1 } %v3, 1
  br i1 %v4, label %b3, label %b2
b2:
  ret i32 0
b3:
  call void %v1(i32 %v0, i32 %v2)
  ret i32 0
b4:
  store i32 363547457, ptr @g1
  ret i32 0
b5:
  %v5 = icmp eq i32 %v0, 363547457
  %v6 = zext i1 %v5 to i32
  ret i32 %v6
b6:
  ret i32 0
}

declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)
