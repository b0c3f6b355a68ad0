; The flags of an overflow intrinsic are overwritten before a select reads them.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; differs: the result
; expected: 1
; actual: 0
; backend: llvm
; target: x86-64
; flags: -O0
; call: @f(i32 1, i32 1, i32 -1) == 1

define i32 @f(i32 %v0, i32 %v1, i32 %v2) {
b0:
  %v3 = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %v1, i32 %v2)
  %v4 = extractvalue { i32, i1 } %v3, 1
  %v5 = select i1 %v4, i32 %v0, i32 0
  ret i32 %v5
}

declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)
