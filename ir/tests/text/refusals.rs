//! What is invalid or outside the subset is named, with its line.

use phidiff_ir::{Problem, parse};

use crate::refusal;

#[track_caller]
fn assert_refused(problem: Problem, rows: &[(&str, &str)]) {
    for (line, message) in rows {
        let error = refusal(&format!("define void @f(i32 %x, ptr %p) {{\n{line}\nret void\n}}"));
        assert!(error.message.contains(message), "{line}: {error}");
        assert_eq!((error.problem, error.line), (problem, 2), "{line}");
    }
}

#[test]
fn what_is_outside_the_subset_is_unsupported() {
    let rows = [
        ("%v = add i129 0, 0", "`i129`"),
        ("%v = load half, ptr %p", "`half`"),
        ("%v = load <32 x i32>, ptr %p", "`<32 x i32>`"),
        ("%v = fadd fast float 1.0, 2.0", "`fast`"),
        ("%v = va_arg ptr %p, i32", "`va_arg`"),
        ("call void @f(i32 1, ptr noalias %p)", "`noalias`"),
        ("call void @f(i32 1, ptr byval(i32) %p)", "`byval`"),
        ("call void @f(i32 1, ptr %p) strictfp", "`strictfp`"),
        ("call void @f(i32 1, ptr %p) \"no-nans-fp-math\"=\"true\"", "no-nans-fp-math"),
        ("call ghccc void %p()", "`ghccc`"),
        ("call void asm \"\", \"\"()", "inline assembly"),
        ("%v = call float @llvm.sin.f32(float 1.0)", "`@llvm.sin.f32`"),
        ("%v = fdiv float 1.0, 2.0, !fpmath !0", "`!fpmath`"),
        ("fence syncscope(\"singlethread\") seq_cst", "`syncscope`"),
        ("store i64 mul (i64 ptrtoint (ptr @f to i64), i64 2), ptr %p", "constant expression"),
        ("store i64 add (i64 ptrtoint (ptr @f to i64), i64 4294967296), ptr %p", "expression"),
        ("%v = shufflevector <2 x i64> undef, <2 x i64> undef, <16 x i32> undef", "wide vector"),
    ];
    assert_refused(Problem::Unsupported, &rows);
}

#[test]
fn what_llvm_would_refuse_is_invalid() {
    let rows = [
        ("%v = add i64 %x, 1", "`i64` here, but `i32` above"),
        ("%v = add i32 %y, 1", "`%y` is not defined"),
        ("%x = add i32 1, 1", "defined twice"),
        ("%v = add i32 %v, 1", "does not dominate"),
        (
            "br i1 true, label %a, label %b a: %v = add i8 1, 1 br label %b b: %w = add i8 %v, 1",
            "dominate",
        ),
        ("br label %a a: %v = phi i8 [ 0, %a ]", "each predecessor"),
        ("br label %a a: %v = phi i8 [ 0, %0 ], [ 1, %0 ]", "another value"),
        ("switch i32 %x, label %a [ i32 1, label %a i32 1, label %a ] a:", "two cases"),
        ("%v = fadd i32 %x, 1", "`fadd` does not take `i32`"),
        ("%v = add exact i32 %x, 1", "cannot be `exact`"),
        ("%v = zext i32 %x to i8", "cannot turn"),
        ("%v = load atomic i32, ptr %p release, align 4", "cannot be `release`"),
        ("%v = load i32, ptr %p, align 3", "power of two"),
        ("%v = atomicrmw add ptr %p, i3 1 seq_cst", "atomically"),
        ("%v = getelementptr { i8 }, ptr %p, i32 0, i32 1", "do not fit"),
        ("%v = call i8 @llvm.bswap.i8(i8 1)", "do not suit"),
        ("%v = call i8 @llvm.nacl.atomic.load.i8(i8* null, i32 0)", "memory order"),
        ("ret i32 %x", "expected `void`"),
    ];
    assert_refused(Problem::Invalid, &rows);
}

#[test]
fn a_failure_takes_its_users_with_it_and_nothing_else() {
    let text = "; call: @caller()
        declare void @printf(...)
        @pointer = global ptr @printf
        define void @caller() { store i8 0, ptr @pointer ret void }
        define void @broken() { oops }
        define void @fine() { call void @fine() ret void }";
    let parsed = parse(text).unwrap();
    let skipped: Vec<_> = parsed.skipped.iter().map(|it| (&*it.name, it.diagnostic.line)).collect();
    assert_eq!(skipped, [("caller", 2), ("broken", 5)]);
    assert!(parsed.skipped[0].diagnostic.message.contains("`@printf`"));
    assert!(parsed.case.calls.is_empty());
    assert!(parsed.case.to_string().contains("call void @fine()"));
}
