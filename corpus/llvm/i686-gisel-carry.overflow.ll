; Another way in which i686-gisel-carry.ll shows.
; fails-on: LLVM 22.1.8
; passes-on: LLVM 19.1.7
; differs: the result
; expected: 0
; actual: 4294967296 (0x100000000)
; backend: llvm
; target: x86-32
; flags: -O0 -global-isel
; call: @f() == 0

define i64 @f() {
b0:
  %v0 = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 0, i64 0)
  %v1 = extractvalue { i64, i1 } %v0, 0
  ret i64 %v1
}

declare { i64, i1 } @llvm.uadd.with.overflow.i64(i64, i64)
