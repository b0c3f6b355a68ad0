; call: @integers(i32 -7, i65 3) == 12
; call: @memory(ptr getelementptr (i8, ptr @table, i64 4), i32 1)
; call: @vectors(<4 x float> <float 1.5, float undef, float -0.0, float 0x7FF8000020000000>)
; noise: 18446744073709551615
; rival: @table + 8 = i32 5

@table = global [4 x i32] [i32 1, i32 2, i32 3, i32 -4], align 16
@"a name" = internal constant [3 x i8] c"a\00\22"
@mixed = global <{ ptr, { i64, double } }> <{ ptr @integers, { i64, double } { i64 ptrtoint (ptr getelementptr (i8, ptr @table, i64 -1) to i64), double 0x3FB999999999999A } }>
@elsewhere = external global i16
declare signext i8 @outside(i16 zeroext, ptr)

define i32 @integers(i32 noundef %x, i65 %wide) noinline {
entry:
  %sum = add nuw nsw i32 %x, 1
  %low = trunc nsw i65 %wide to i32
  %either = or disjoint i32 %sum, %low
  %pair = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %either, i32 poison)
  %changed = insertvalue { i32, i1 } %pair, i1 true, 1
  %product = extractvalue { i32, i1 } %changed, 0
  %zeros = tail call i32 @llvm.ctlz.i32(i32 %product, i1 true)
  switch i32 %x, label %loop [
    i32 -1, label %loop
    i32 2, label %done ]
loop:
  %i = phi i32 [ 0, %entry ], [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp samesign ult i32 %next, 12
  br i1 %more, label %loop, label %done
done:
  %r = phi i32 [ %zeros, %entry ], [ %next, %loop ]
  ret i32 %r
}

define void @memory(ptr nonnull align 4 dereferenceable(4) %p, i32 range(i32 0, 4) %n) {
entry:
  %slot = alloca { i8, [2 x i32] }, i32 %n, align 32
  call void @llvm.lifetime.start.p0(i64 -1, ptr %slot)
  %field = getelementptr inbounds nuw { i8, [2 x i32] }, ptr %slot, i64 0, i32 1, i32 %n
  call void @llvm.memcpy.p0.p0.i32(ptr %field, ptr %p, i32 4, i1 false)
  %v = load atomic volatile i32, ptr %p acquire, align 4, !range !{i32 0, i32 9}, !noundef !{}
  store i32 %v, ptr @table, align 1
  %old = atomicrmw volatile nand ptr %p, i32 %v acq_rel
  %swap = cmpxchg weak ptr @mixed, ptr null, ptr %p seq_cst monotonic
  fence release
  %byte = call signext i8 @outside(i16 zeroext 1, ptr inttoptr (i64 8 to ptr))
  call fastcc void %p()
  ret void
}

define internal <2 x i1> @vectors(<4 x float> %a) {
entry:
  %minus = fneg nnan <4 x float> %a
  %root = call ninf <4 x float> @llvm.sqrt.v4f32(<4 x float> %minus)
  %lane = extractelement <4 x float> %root, i8 1
  %put = insertelement <4 x float> zeroinitializer, float %lane, i32 0
  %two = shufflevector <4 x float> %put, <4 x float> undef, <2 x i32> <i32 7, i32 poison>
  %less = fcmp olt <2 x float> %two, zeroinitializer
  %fixed = freeze <2 x i1> %less
  %chosen = select <2 x i1> %fixed, <2 x i1> <i1 true, i1 false>, <2 x i1> %less
  ret <2 x i1> %chosen
dead:
  unreachable
}

declare <4 x float> @llvm.sqrt.v4f32(<4 x float>)
declare i32 @llvm.ctlz.i32(i32, i1)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare { i32, i1 } @llvm.smul.with.overflow.i32(i32, i32)
