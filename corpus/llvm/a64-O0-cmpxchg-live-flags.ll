; message: Bad machine code: Live in register not found to be live out from predecessor.
; backend: llvm
; target: aarch64
; flags: -O0
; call: @f(i32 0, i32 0, i32 0)
; noise: 2552864845

@data0 = global [96 x i8] c"\01\00\00\00\A4\DCJ\CD\04\00\00\00\85J\BA%\00\00\00\80S\1EcO\80\00\00\00\BB37@e,\F0\CFy\AB\04\C3\D1\9C\DFE\C6\E0\80\F0\7F\FF\FF\FF\00\01\00\00\FF\FF\FF\7F\00\80\00\00\0C\00\00\00\0E\00\00\00\08\00\00\00\01\08\00\00\0CnP\B3\0B\00\00\00Q\F2@>zF\A2\D2", align 64
@results3 = global [360 x i8] zeroinitializer, align 64

define void @f(i32 %v0, i32 %v1, i32 %v2) {
b0:
  %v3 = call i32 @llvm.sshl.sat.i32(i32 %v0, i32 %v0)
  %v4 = icmp eq i32 %v1, %v3
  br label %b1
b1:
  br label %b2
b2:
  br label %b3
b3:
  %v5 = icmp eq i32 %v2, 2
  %v6 = select i1 %v5, i32 %v0, i32 %v1
  %v7 = cmpxchg ptr getelementptr (i8, ptr @data0, i64 52), i32 %v6, i32 %v1 seq_cst seq_cst
  %v8 = zext i1 %v4 to i32
  store i32 %v8, ptr getelementptr (i8, ptr @results3, i64 321), align 1
  %v9 = sext i1 %v5 to i32
  store i32 %v9, ptr getelementptr (i8, ptr @results3, i64 324), align 4
  ret void
}

declare i32 @llvm.sshl.sat.i32(i32, i32)
