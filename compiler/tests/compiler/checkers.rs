//! The checkers pass the real compiler, and each fails the fault that breaks its invariant.

use arbitrary::Unstructured;
use phidiff_compiler::{Fault, FaultSet, Violation, audit, check_arbitrary_moves};

use super::*;

/// How many of some seeded parallel moves come out wrong.
fn wrong_moves(faults: FaultSet) -> usize {
    let mut random = fastrand::Rng::with_seed(1);
    let mut is_wrong = || {
        let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(128).collect();
        check_arbitrary_moves(&mut Unstructured::new(&bytes), faults).is_err()
    };
    (0..5000).filter(|_| is_wrong()).count()
}

#[test]
fn arbitrary_parallel_moves_are_right_unless_a_fault_is_planted() {
    assert_eq!(wrong_moves(FaultSet::new()), 0);
    assert!(wrong_moves(Fault::PhiCycleOneReader.into()) > 0);
    assert!(wrong_moves(Fault::UndefVectorNoScratch.into()) > 0);
}

const LOOP: &str = "
    br label %head
  head:
    %a = phi i32 [ %x, %0 ], [ %b, %body ]
    %b = phi i32 [ %y, %0 ], [ %a, %body ]
    %c = phi i32 [ 0, %0 ], [ %a, %body ]
    %d = phi i32 [ 0, %0 ], [ %b, %body ]
    %sum = add i32 %c, %d
    %more = icmp ult i32 %sum, %y
    br i1 %more, label %body, label %exit
  body:
    store i32 %sum, ptr %p
    br label %head
  exit:
    ret i32 %b";

/// A fault, what it breaks, and the body of a function of `%p`, `%x` and `%y` that shows it.
#[rustfmt::skip]
const BREACHES: [(Fault, Violation, &str); 16] = [
    (Fault::LiveLoopOnePass, Violation::DeadBetweenBlocks, LOOP),
    (Fault::PhiCycleOneReader, Violation::WrongMove, LOOP),
    (Fault::PhiCopyAboveCompare, Violation::UseBeforeDefinition,
     "%c = icmp eq i32 %x, %y \n br i1 %c, label %a, label %b \n a: br label %b
      b: %m = phi i1 [ %c, %0 ], [ false, %a ] \n %r = zext i1 %m to i32 \n ret i32 %r"),
    (Fault::CmpxchgFuseUsedResult, Violation::DefinitionLost,
     "%pair = cmpxchg ptr %p, i32 %x, i32 %y seq_cst seq_cst \n %old = extractvalue { i32, i1 } %pair, 0
      %c = icmp eq i32 %old, %x \n br i1 %c, label %a, label %a \n a: %r = zext i1 %c to i32 \n ret i32 %r"),
    (Fault::RepointFirstLabel, Violation::EdgeNotSplit,
     "switch i32 %x, label %a [ i32 1, label %a ] \n a: %r = phi i32 [ 7, %0 ], [ 7, %0 ] \n ret i32 %r"),
    (Fault::Shift64RedefKills, Violation::DeadAcrossSkip,
     "%v = load i64, ptr %p \n %n = zext i32 %x to i64 \n %s = shl i64 %v, %n \n store i64 %s, ptr %p \n ret i32 0"),
    (Fault::RetryOperandClobbered, Violation::DeadRoundInnerLoop,
     "%r = atomicrmw or ptr %p, i32 %x seq_cst \n ret i32 %r"),
    (Fault::XaddClobberDropped, Violation::HiddenOperandWrite,
     "%old = atomicrmw add ptr %p, i32 %x seq_cst \n ret i32 %x"),
    (Fault::DivSecondOutput, Violation::HiddenRegisterWrite,
     "%q = udiv i32 %x, %y \n store i32 %q, ptr %p \n %r = add i32 %x, %y \n ret i32 %r"),
    (Fault::FutureFixedIgnored, Violation::FixedOverlap,
     "%r = call i32 @g(i32 1) \n %s = call i32 @g(i32 2) \n ret i32 %r"),
    (Fault::PreferenceWrongClass, Violation::NoByteForm,
     "%s = call i32 @g(i32 1) \n %b = trunc i32 %x to i8 \n store i8 %b, ptr %p \n ret i32 0"),
    (Fault::CalleeSavedLost, Violation::UnsavedRegister,
     "%b = load i8, ptr %p \n %s = call i32 @g(i32 1) \n store i8 %b, ptr %p \n ret i32 0"),
    (Fault::CallMisalignsStack, Violation::MisalignedCall, "%r = call i32 @g(i32 1) \n ret i32 %r"),
    (Fault::X87ResultNotPopped, Violation::UnpoppedResult, "%r = call float %p() \n ret i32 0"),
    (Fault::LockPrefixDropped, Violation::MissingLock,
     "%r = atomicrmw add ptr %p, i32 %x seq_cst \n ret i32 %r"),
    (Fault::OveralignedAlloca, Violation::MovingFrameBase,
     "%cell = alloca i32, align 64 \n store volatile i32 %x, ptr %cell \n ret i32 %y"),
];

#[test]
fn each_checker_sees_its_fault_and_nothing_without_it() {
    for (fault, violation, body) in BREACHES {
        let text =
            format!("declare i32 @g(i32)\n define i32 @f(ptr %p, i32 %x, i32 %y) {{\n{body}\n}}");
        let module = module(&text);
        let first_violations = |faults| -> Vec<Violation> {
            let pipelines = Options::PIPELINES.map(|flags| Options { faults, ..options(flags) });
            pipelines.iter().filter_map(|it| audit(&module, it).unwrap().iter().next()).collect()
        };
        assert!(first_violations(FaultSet::new()).is_empty(), "{fault}");
        let found = first_violations(fault.into());
        assert!(!found.is_empty() && found.iter().all(|it| *it == violation), "{fault}: {found:?}");
    }
}

#[test]
fn a_rejected_violation_makes_the_compiler_refuse() {
    let module =
        module("declare void @g(i32)\n define void @f() { call void @g(i32 1)\n ret void }");
    let wary = options("--reject=misaligned-call");
    assert!(compile(&module, &wary).is_ok());
    let faulty = Options { faults: Fault::CallMisalignsStack.into(), ..wary };
    assert!(compile(&module, &faulty).unwrap_err().construct.contains("misaligned-call"));
}
