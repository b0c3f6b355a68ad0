use std::sync::atomic::Ordering::Relaxed;

use phidiff_ir::BinaryOp;

use super::*;
use crate::tester::fake::{FakeBug, FakeCompiler, count, failing_cases, failures, parse};

const SWAPS_SUB: FakeBug = FakeBug::Swaps(BinaryOp::Sub);

const LOOP: &str = "; call: @f(i32 9, i32 4)
    @g = global i32 3
    define i32 @f(i32 %a, i32 %b) {
    entry:
      %dead = udiv i32 %a, 3
      br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %loop ]
      %old = load i32, ptr @g
      %product = mul i32 %old, %b
      %difference = sub i32 %product, %a
      store i32 %difference, ptr @g
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, 3
      br i1 %more, label %loop, label %done
    done:
      %shifted = shl i32 %difference, 2
      ret i32 %shifted
    }";

/// The reduced case, and each smaller one on the way to it.
fn reduce_with_steps(tester: &Tester, case: &Case) -> (Case, Vec<Case>) {
    let (failure, mut steps) = (&failures(tester, case)[0], Vec::new());
    let mut note = |step: &Case, _: &Symptom| steps.push(step.clone());
    (reduce(tester, case, failure, &AtomicBool::new(false), &mut note).unwrap(), steps)
}

fn reduced(bugs: &[FakeBug], text: &str) -> Case {
    reduce_with_steps(&FakeCompiler::new(bugs).tester(), &parse(text)).0
}

#[test]
fn wrong_code_reduces_to_the_wrong_instruction() {
    let case = reduced(&[SWAPS_SUB], LOOP);
    assert_eq!((count(&case.module, "sub"), case.module.instruction_count()), (1, 2), "{case}");
    assert!(case.module.globals.is_empty(), "{case}");
}

#[test]
fn a_dead_instruction_stays_if_the_crash_needs_it() {
    let case = reduced(&[FakeBug::Crashes(&["udiv", "shl"])], LOOP);
    assert_eq!((count(&case.module, "udiv"), count(&case.module, "shl")), (1, 1), "{case}");
    assert_eq!(case.module.instruction_count(), 3, "{case}");
}

#[test]
fn reduction_does_not_drift_to_a_smaller_case_of_another_crash() {
    let bugs = [FakeBug::Crashes(&["udiv", "shl", "mul"]), FakeBug::Crashes(&["mul"])];
    let tester = FakeCompiler::new(&bugs).tester();
    let (case, _) = reduce_with_steps(&tester, &parse(LOOP));
    assert_eq!(failures(&tester, &case)[0].symptom.to_string(), "udiv with shl with mul");
}

#[test]
fn each_step_is_cheaper_valid_and_defined_and_fails_only_with_the_bug() {
    let sound = FakeCompiler::new(&[]).tester();
    for compiler in [FakeCompiler::new(&[SWAPS_SUB]), FakeCompiler::new(&[SWAPS_SUB]).batching()] {
        let tester = compiler.tester();
        for original in failing_cases(&tester, 1, 4) {
            let (case, steps) = reduce_with_steps(&tester, &original);
            let costs = steps.iter().map(|step| Cost::of(step, tester.target()));
            assert!(costs.is_sorted_by(|before, after| before > after), "{original}");
            for step in &steps {
                verify(&step.module).unwrap();
                assert!(Reference::new(step, tester.target()).unwrap().runs[0].is_ok(), "{step}");
                assert!(!failures(&tester, step).is_empty(), "{step}");
                assert!(failures(&sound, step).is_empty(), "{step}");
            }
            assert!(case.module.instruction_count() <= 4, "{case}");
            assert_eq!(reduce_with_steps(&tester, &original).0, case);
        }
    }
}

#[test]
fn a_stop_keeps_the_smallest_case_so_far() {
    let (tester, original) = (FakeCompiler::new(&[SWAPS_SUB]).tester(), parse(LOOP));
    let (smallest, steps) = reduce_with_steps(&tester, &original);
    let (failure, stop) = (&failures(&tester, &original)[0], AtomicBool::new(false));
    let mut stop_at_once = |_: &Case, _: &Symptom| stop.store(true, Relaxed);
    let case = reduce(&tester, &original, failure, &stop, &mut stop_at_once).unwrap();
    assert_eq!(case, steps[0]);
    assert_ne!(case, smallest);
}

#[test]
fn a_hang_is_waited_for_only_so_often_even_by_a_compiler_that_batches() {
    let compiler = FakeCompiler::new(&[FakeBug::Hangs("sub")]).batching();
    let (hangs, tester) = (compiler.failure_counter(), compiler.tester());
    for original in failing_cases(&tester, 2, 4) {
        let failure = &failures(&tester, &original)[0];
        hangs.store(0, Relaxed);
        let case = reduce(&tester, &original, failure, &AtomicBool::new(false), &mut |_, _| {});
        assert!((1..=MAX_HANGS).contains(&hangs.load(Relaxed)), "{original}");
        assert!(case.unwrap().module.instruction_count() < original.module.instruction_count());
    }
}
