use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use phidiff_ir::BinaryOp::{Shl, Sub};
use phidiff_ir::Case;
use phidiff_oracle::Reference;

use super::dedup::{Observer, assign};
use super::*;
use crate::tester::fake::{CONFIG, FakeBug, FakeCompiler, count, failing_cases, failures, parse};
use crate::tester::{Kind, Matrix};

/// The bugs so far, as a campaign keeps them.
struct Bugs {
    matrix: Matrix,
    known: Vec<Bug>,
    log: Log,
}

#[derive(Default)]
struct Log {
    reductions: usize,
    reduced: Vec<Case>,
}

impl Observer for Log {
    fn reducing(&mut self, _: usize) -> anyhow::Result<()> {
        self.reductions += 1;
        Ok(())
    }

    fn diagnosed(&mut self, _: usize, diagnosis: Diagnosis) -> anyhow::Result<()> {
        self.reduced.push(diagnosis.case);
        Ok(())
    }
}

impl Bugs {
    fn of(bugs: &[FakeBug]) -> Self {
        let (tester, configs) = (FakeCompiler::new(bugs).tester(), vec![CONFIG.to_owned()]);
        let matrix = Matrix { tester, configs, has_named_configs: false, settings_file: None };
        Self { matrix, known: Vec::new(), log: Log::default() }
    }

    /// For each case that was dealt with, the indices of the bugs that it hits.
    fn assign_on(&mut self, threads: usize, stopped: bool, cases: &[Case]) -> Vec<Vec<usize>> {
        let tester = &self.matrix.tester;
        let references = cases.iter().map(|case| Reference::new(case, tester.target()).unwrap());
        let references: Vec<_> = references.collect();
        let failing = references.iter().map(|reference| {
            let failures = failures(tester, reference.case);
            assert!(!failures.is_empty(), "{}", reference.case);
            FailingCase { subject: reference.into(), failures }
        });
        let failing = failing.collect();
        let effort = Effort { reduce: true, stop: &AtomicBool::new(stopped) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let hits =
            pool.install(|| assign(&self.matrix, failing, &mut self.known, effort, &mut self.log));
        hits.unwrap().into_iter().map(Vec::from_iter).collect()
    }

    fn assign(&mut self, cases: &[Case]) -> Vec<Vec<usize>> {
        self.assign_on(1, false, cases)
    }
}

/// A function that applies these operations in turn, each with its second argument.
fn chain(operations: &[&str]) -> Case {
    let step = |(n, op)| format!("%v{} = {op} i32 %v{n}, %b\n", n + 1);
    let body: String = operations.iter().enumerate().map(step).collect();
    let last = operations.len();
    parse(&format!(
        "; call: @f(i32 7, i32 2)\ndefine i32 @f(i32 %v0, i32 %b) {{\n{body}ret i32 %v{last}\n}}"
    ))
}

#[test]
fn repeats_of_a_bug_are_counted_and_not_reduced() {
    let mut bugs = Bugs::of(&[FakeBug::Swaps(Shl)]);
    let hits = bugs.assign(&[chain(&["shl"]), chain(&["add", "shl"]), chain(&["shl", "mul"])]);
    assert_eq!(hits, [[0], [0], [0]]);
    assert_eq!(bugs.log.reductions, 1);
}

#[test]
fn an_id_does_not_depend_on_the_case_that_showed_the_bug() {
    let id = |bug, operations: &[&str]| {
        let mut bugs = Bugs::of(&[bug]);
        bugs.assign(&[chain(operations)]);
        bugs.known.remove(0).id
    };
    let shift = id(FakeBug::Swaps(Shl), &["shl"]);
    assert_eq!(id(FakeBug::Swaps(Shl), &["xor", "shl", "mul", "add"]), shift);
    assert_ne!(id(FakeBug::Swaps(Sub), &["sub"]), shift);
}

#[test]
fn a_known_bug_does_not_hide_a_new_one_in_the_same_case() {
    for known in [FakeBug::Swaps(Shl), FakeBug::SwapsInPass(Shl, "shifts")] {
        let mut bugs = Bugs::of(&[known, FakeBug::Swaps(Sub)]);
        assert_eq!(bugs.assign(&[chain(&["shl"]), chain(&["sub", "shl"])]), [[0], [1]]);
        let second = &bugs.log.reduced[1].module;
        assert_eq!((count(second, "sub"), count(second, "shl")), (1, 0));
    }
}

#[test]
fn two_known_bugs_in_one_case_are_no_new_bug() {
    let mut bugs = Bugs::of(&[FakeBug::Swaps(Shl), FakeBug::Swaps(Sub)]);
    bugs.assign(&[chain(&["shl"]), chain(&["sub"]), chain(&["shl", "sub"])]);
    assert_eq!(bugs.known.len(), 2);
}

#[test]
fn bugs_are_told_apart_by_their_pass() {
    let mut bugs = Bugs::of(&[FakeBug::SwapsInPass(Shl, "one"), FakeBug::SwapsInPass(Sub, "two")]);
    let hits = bugs.assign(&[chain(&["sub"]), chain(&["shl"]), chain(&["add", "sub"])]);
    assert_eq!(hits, [[0], [1], [0]]);
    let blames: Vec<_> = bugs.known.iter().map(|bug| bug.blame.as_deref()).collect();
    assert_eq!(blames, [Some("two"), Some("one")]);
}

#[test]
fn crashes_are_told_apart_by_their_message() {
    let mut bugs = Bugs::of(&[FakeBug::Crashes(&["mul"]), FakeBug::Crashes(&["xor"])]);
    let hits = bugs.assign(&[chain(&["mul"]), chain(&["xor"]), chain(&["add", "mul"])]);
    assert_eq!(hits, [[0], [1], [0]]);
}

#[test]
fn a_hang_is_a_bug_only_if_the_compiler_confirms_it() {
    assert_eq!(Bugs::of(&[FakeBug::Hangs("mul")]).assign(&[chain(&["mul"])]), [[0]]);
    let mut slow = Bugs::of(&[FakeBug::IsSlow("mul")]);
    assert_eq!(slow.assign(&[chain(&["mul"])]), [Vec::<usize>::new()]);
    assert!(slow.known.is_empty());
}

#[test]
fn after_a_stop_only_what_is_certainly_new_is_reported() {
    let mut bugs = Bugs::of(&[FakeBug::Swaps(Shl), FakeBug::Swaps(Sub), FakeBug::Crashes(&["or"])]);
    bugs.assign(&[chain(&["shl"])]);
    let hits = bugs.assign_on(1, true, &[chain(&["add", "shl"]), chain(&["sub"]), chain(&["or"])]);
    assert_eq!(hits, [[0]]);
    let kinds: Vec<_> = bugs.known.iter().map(|bug| bug.kind).collect();
    assert_eq!(kinds, [Kind::WrongCode, Kind::Crash]);
}

#[test]
fn results_depend_on_neither_threads_nor_how_the_cases_are_split() {
    let planted =
        [FakeBug::SwapsInPass(Sub, "one"), FakeBug::Swaps(Shl), FakeBug::Crashes(&["urem"])];
    let cases = failing_cases(&Bugs::of(&planted).matrix.tester, 3, 24);
    let result = |threads, part| {
        let mut bugs = Bugs::of(&planted);
        let hits = cases.chunks(part).flat_map(|cases| bugs.assign_on(threads, false, cases));
        (hits.collect::<Vec<_>>(), bugs.known, bugs.log.reduced)
    };
    let one_by_one = result(1, 1);
    assert!(BTreeSet::from_iter(one_by_one.0.iter().flatten()).len() >= planted.len());
    assert_eq!(result(4, cases.len()), one_by_one);
    assert_eq!(result(3, 7), one_by_one);
}
