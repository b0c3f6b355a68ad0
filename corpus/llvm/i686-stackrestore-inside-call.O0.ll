; Another way in which i686-stackrestore-inside-call.ll shows.
; fails-on: LLVM 13.0.1 14.0.6 19.1.7 22.1.8
; differs: the result
; expected: 0
; actual: 4
; backend: llvm
; target: x86-32
; flags: -O0
; call: @f(i64 0, i64 0, i32 20) == 0

@g = global i32 zeroinitializer, align 64

define i64 @f(i64 %v0, i64 %v1, i32 %v2) {
b0:
  %v3 = call ptr @llvm.stacksave.p0()
  %v4 = alloca i8, i32 %v2, align 16
  store i32 %v2, ptr %v4
  %v5 = icmp ugt i64 %v0, 1
  %v6 = select i1 %v5, i64 %v1, i64 1
  %v7 = srem i64 1, %v6
  call void @llvm.stackrestore.p0(ptr %v3)
  %v8 = sext i1 %v5 to i32
  store i32 %v8, ptr @g
  ret i64 %v7
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
