; A funnel shift of odd width gives the wrong result.
; fails-on: LLVM 13.0.1 14.0.6
; passes-on: LLVM 19.1.7 22.1.8
; differs: the result
; expected: 0
; actual: 2
; backend: llvm
; target: x86-64
; flags: -O2
; call: @f(i32 -1274476487) == 0

define i32 @f(i32 %v0) {
b0:
  %v1 = sext i32 %v0 to i51
  %v2 = call i51 @llvm.fshr.i51(i51 1, i51 0, i51 %v1)
  %v3 = trunc i51 %v2 to i32
  ret i32 %v3
}

declare i51 @llvm.fshr.i51(i51, i51, i51)
