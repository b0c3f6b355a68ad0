; The allocator runs out of registers for an i64 cmpxchg.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: <unknown>:N:N: ran out of registers during register allocation
; backend: llvm
; target: x86-32
; flags: -O0
; call: @f(i32 0, i64 0, i1 false) == true

define i1 @f(i32 %v0, i64 %v1, i1 %v2) {
b0:
  br i1 %v2, label %b1, label %b2
b1:
  %v3 = inttoptr i32 %v0 to ptr
  %v4 = cmpxchg ptr %v3, i64 %v1, i64 0 seq_cst monotonic
  ret i1 false
b2:
  %v5 = and i32 %v0, 1
  %v6 = icmp eq i32 %v5, 0
  ret i1 %v6
}
