; Another way in which a64-O0-cmpxchg-live-flags.ll shows.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: Bad machine code: Live in register not found to be live out from predecessor.
; backend: llvm
; target: aarch64
; flags: -O0 -fast-isel -global-isel=0
; call: @f(i32 0, i32 0, i32 0, i32 0)

@g = global i32 zeroinitializer, align 64
declare void @outside(i32)

define void @f(i32 %v0, i32 %v1, i32 %v2, i32 %v3) {
b0:
  %v4 = and i32 %v0, 1
  %v5 = add i32 %v4, ptrtoint (ptr @g to i32)
  %v6 = inttoptr i32 %v5 to ptr
  %v7 = cmpxchg ptr %v6, i32 0, i32 %v1 seq_cst monotonic
  %v8 = trunc i32 %v0 to i1
  %v9 = select i1 %v8, i32 %v3, i32 %v0
  switch i32 %v2, label %b2 [
    i32 3, label %b1 ]
b1:
  call void @outside(i32 %v9)
  ret void
b2:
  ret void
}
