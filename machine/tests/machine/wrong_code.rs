//! The oracle can fail, and does not where nothing is defined.

use phidiff_machine::Aspect::{Fault, Memory, OutsideCall, Result, Runaway};

use super::*;

const PROGRAM: &str = "
; call: @f(i32 5)
@g = global [4 x i8] c\"abcd\"
declare i32 @first(i32, <4 x i32>)
declare void @second()
define i32 @f(i32 %n) {
  %p = getelementptr i8, ptr @g, i32 2
  store i8 7, ptr %p
  %r = call i32 @first(i32 %n, <4 x i32> <i32 1, i32 2, i32 3, i32 undef>)
  call void @second()
  %sum = add i32 %n, 1
  ret i32 %sum
}";

#[test]
fn each_alteration_is_reported_in_words() {
    let alterations = [
        ("add i32 %n, 1", "add i32 %n, 2", Result, "the result: expected 6, got 7"),
        ("store i8 7", "store i8 8", Memory, "byte 2 of @g: expected 0x07, got 0x08"),
        ("abcd", "abcx", Memory, "byte 3 of @g: expected 0x64, got 0x78"),
        ("store i8 7", "store i32 25607", Memory, "the padding at offset 4 from @g"),
        ("call void @second()", "", OutsideCall, "expected a call to @second, got a return"),
        ("%sum =", "call void @second() %sum =", OutsideCall, "a return, got a call to @second"),
        ("i32 3,", "i32 4,", OutsideCall, "lane 2 of argument 2 of outside call 1, to @first"),
        (
            "7, ptr %p",
            "7, ptr inttoptr (i32 4100 to ptr)",
            Fault,
            "bad write in the page at 0x1000",
        ),
        ("ret i32 %sum", "call void @llvm.trap() unreachable", Fault, "a return, got a trap"),
        ("call void @second()", "call void inttoptr (i32 64 to ptr)()", Fault, "a jump to 0x40"),
        ("ret i32 %sum", "br label %l l: br label %l", Runaway, "got no end"),
    ];
    for target in TARGETS {
        assert_agrees(target, SECTIONS, PROGRAM);
        for (from, to, aspect, words) in alterations {
            let found = difference(check_altered(target, PROGRAM, from, to), aspect).to_string();
            assert!(found.contains(words), "{target}: {found}");
        }
    }
}

#[test]
fn undefined_lanes_and_nan_payloads_are_not_compared() {
    let text = "
        ; call: @f(float 0.0)
        @g = global float 0.0
        define <4 x float> @f(float %zero) {
          %nan = fdiv float %zero, %zero
          store float %nan, ptr @g
          %v = insertelement <4 x float> <float 1.0, float undef, float 2.0, float 3.0>, float %nan, i32 3
          ret <4 x float> %v
        }";
    let nan = "fdiv float %zero, %zero";
    for target in TARGETS {
        assert_eq!(check_altered(target, text, "float undef", "float 9.0"), Verdict::Agrees);
        assert_eq!(
            check_altered(target, text, nan, "bitcast i32 -12345 to float"),
            Verdict::Agrees
        );
        let found = difference(check_altered(target, text, nan, "bitcast i32 0 to float"), Result);
        assert_eq!(found.to_string(), "lane 3 of the result: expected nan, got 0.0");
        let found = difference(check_altered(target, text, "%nan, ptr", "1.0, ptr"), Memory);
        assert_eq!(found.to_string(), "the float at byte 0 of @g: expected nan, got 1.0");
    }
}

#[test]
fn a_trap_is_an_ending_like_any_other() {
    let text = "
        ; call: @f()
        declare void @llvm.trap()
        define void @f() {
          call void @llvm.trap()
          ret void
        }";
    for target in TARGETS {
        assert_agrees(target, "", text);
        let found = difference(check_altered(target, text, "call void @llvm.trap()", ""), Fault);
        assert_eq!((&*found.expected, &*found.actual), ("a trap", "a return"));
    }
}

#[test]
fn the_first_wrong_call_is_named_and_a_fault_leaves_no_trace() {
    let text = "
        ; call: @f(i32 1)
        ; call: @f(i32 0)
        define i32 @f(i32 %n) { ret i32 %n }";
    let case = phidiff_ir::parse(text).unwrap().case;
    let reference = Reference::new(&case, X86_32).unwrap();
    let divides = assemble(X86_32, "mov eax, 1; xor edx, edx; div dword ptr [esp + 4]; ret");
    let right = assemble(X86_32, "mov eax, [esp + 4]; ret");
    let mut executor = Executor::new(X86_32, ExecKind::Unicorn).unwrap();
    for _ in 0..5 {
        let found = difference(executor.check(&reference, &divides).unwrap().verdict, Fault);
        assert_eq!(found.call, 1);
        assert!(found.actual.starts_with("a division error in `div"), "{found}");
        assert_eq!(executor.check(&reference, &right).unwrap().verdict, Verdict::Agrees);
    }
    assert_eq!(executor.count_instructions(&reference, &right).unwrap(), Some(4));
    assert_eq!(executor.count_instructions(&reference, &divides).unwrap(), None);
}

#[test]
fn long_runs_and_deep_stacks_are_no_runaways() {
    let text = "
        ; call: @f(i32 300)
        @g = global <4 x i128> <i128 -3, i128 -5, i128 -7, i128 -9>
        declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
        define i32 @f(i32 %n) {
          %buffer = alloca [4000 x i8]
          call void @llvm.memset.p0.i64(ptr %buffer, i8 1, i64 300, i1 false)
          %done = icmp eq i32 %n, 0
          br i1 %done, label %end, label %deeper
        deeper:
          %v = load <4 x i128>, ptr @g
          %q = urem <4 x i128> %v, <i128 -1, i128 -2, i128 77777, i128 3>
          store <4 x i128> %q, ptr @g
          %less = sub i32 %n, 1
          %rest = call i32 @f(i32 %less)
          %one = load i8, ptr %buffer
          %wide = zext i8 %one to i32
          %sum = add i32 %rest, %wide
          ret i32 %sum
        end:
          ret i32 0
        }";
    for target in TARGETS {
        assert_agrees(target, "-O0", text);
    }
}
