; Crash: EFLAGS must be copied for an i64 ssub.sat after a branch.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; message: Unable to copy EFLAGS physical register!
; backend: llvm
; target: x86-32
; flags: -O0
; call: @f(i64 0, i64 0, i32 0)

@g = global i64 zeroinitializer, align 64

define void @f(i64 %v0, i64 %v1, i32 %v2) {
b0:
  %v3 = icmp eq i32 %v2, %v2
  br i1 %v3, label %b1, label %b2
b1:
  ret void
b2:
  %v4 = call i64 @llvm.ssub.sat.i64(i64 %v0, i64 %v1)
  store i64 %v4, ptr @g
  ret void
}

declare i64 @llvm.ssub.sat.i64(i64, i64)
