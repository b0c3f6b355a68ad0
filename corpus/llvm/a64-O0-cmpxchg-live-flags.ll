; At -O0, flags stay live across the loop that a cmpxchg expands to.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the result
; expected: 1
; actual: 0
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(i32 1, i32 0, i32 0, i32 0, i32 0) == 1

@g = global i32 zeroinitializer, align 64

define i32 @f(i32 %v0, i32 %v1, i32 %v2, i32 %v3, i32 %v4) {
b0:
  %v5 = and i32 %v4, 1
  %v6 = add i32 %v5, ptrtoint (ptr @g to i32)
  %v7 = inttoptr i32 %v6 to ptr
  %v8 = cmpxchg ptr %v7, i32 1, i32 %v1 seq_cst monotonic
  %v9 = trunc i32 %v4 to i1
  %v10 = select i1 %v9, i32 %v3, i32 %v0
  switch i32 %v2, label %b1 [ ]
b1:
  ret i32 %v10
}
