; stackrestore beside an i64 division corrupts the call's frame.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the run
; expected: a return
; actual: a jump to 0x18fc9372, where there is no code
; backend: llvm
; target: x86-32
; flags: -O2
; call: @f(i64 1, i64 14, i64 0)

@g = global [177 x i8] zeroinitializer, align 64

define void @f(i64 %v0, i64 %v1, i64 %v2) {
b0:
  %v3 = call ptr @llvm.stacksave.p0()
  %v4 = alloca i8, i64 %v1, align 16
  store i32 0, ptr %v4
  %v5 = icmp eq i64 %v2, 0
  %v6 = select i1 %v5, i64 %v0, i64 0
  %v7 = sdiv i64 1, %v6
  call void @llvm.stackrestore.p0(ptr %v3)
  %v8 = zext i1 %v5 to i8
  store i8 %v8, ptr @g
  store i64 %v7, ptr getelementptr (i8, ptr @g, i64 152)
  ret void
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
