//! Shrinks a failing case.
//!
//! # Vocabulary
//!
//! - The *best* case is the simplest so far that still fails, by the order in `cost`.
//! - A *pass* looks at the best case and proposes *edits*. A *group* is edits that are tried
//!   together.
//! - A *candidate* is what a group makes of the best case, once unused parts are tidied away.
//! - A *sweep* tries all groups of some passes, and a *round* sweeps each pass in turn.
//!
//! # Rule
//!
//! A candidate is tested only if it is simpler than the best, verifies, and is still conclusive, so
//! that reduction cannot bring in undefined behaviour. It becomes the best if it fails in the same
//! configuration and failure class. Rounds go on until one gains nothing.
//!
//! Starting an external compiler costs more than compiling a small case, so it gets candidates in
//! *batches*. The simplest that fails wins, and the others that fail are tried again on top of it.
//!
//! # Limits
//!
//! The result is a local minimum, or less if the budget ends first. The budget counts *work*, which
//! is instructions handled, and never time. So the same outcomes always lead to the same steps,
//! which a resumed campaign relies on. Any wrong value is in one failure class, so a case with two
//! such bugs may end up showing either.

mod analysis;
mod cost;
mod edit;
mod passes;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use analysis::Analysis;
use cost::Cost;
use edit::Edit;
use passes::{PASSES, Pass};
use phidiff_backends::BackendError;
use phidiff_ir::{Case, Draft, Target, verify};
use phidiff_oracle::{Interpreter, Reference};
use rustc_hash::FxHashSet;

use crate::tester::{Failure, Kind, Subject, Symptom, Tester};

/// The work of testing a candidate beyond that of its instructions.
const WORK_PER_TEST: usize = 15;
/// Building a candidate is this many times less work than testing it.
const BUILDS_PER_TEST: usize = 8;
/// The work that a reduction may do: a fixed part, and some for each original instruction.
const BUDGET: (usize, usize) = (200_000, 300);
/// The work in an external compiler's first batch of a sweep, which often holds the winner; and the
/// most, which makes the cost of starting that compiler small.
const WORK_PER_BATCH: (usize, usize) = (300, 1200);
/// Up to this many instructions, the edits of all passes share batches.
const SMALL_CASE: usize = 20;
/// Each candidate that still hangs costs the compiler's whole time limit, so only this many may.
const MAX_HANGS: usize = 24;

/// The smallest case found that fails as `case` does in `failure`'s configuration. If `stop` is
/// raised, that is the smallest so far. `on_smaller` sees each step, and how that case fails.
pub fn reduce(
    tester: &Tester,
    case: &Case,
    failure: &Failure,
    stop: &AtomicBool,
    on_smaller: &mut dyn FnMut(&Case, &Symptom),
) -> Result<Case, BackendError> {
    let mut reducer = Reducer::new(tester, case, failure, stop, on_smaller);
    while reducer.round()? {}
    reducer.finish()
}

/// The call that differed; or, if the compiler itself failed, any that is conclusive.
fn showing_call(case: &Case, failure: &Failure, target: Target) -> Option<usize> {
    match &failure.symptom {
        Symptom::Machine(difference) => Some(difference.call).filter(|it| *it < case.calls.len()),
        Symptom::Compiler(_) => {
            Reference::new(case, target).ok()?.runs.iter().position(Result::is_ok)
        }
    }
}

/// Interprets a candidate, if its first call ends within `step_limit`.
fn interpret(case: &Case, target: Target, step_limit: Option<u64>) -> Option<Reference<'_>> {
    let mut interpreter = Interpreter::new(&case.module, target).ok()?;
    interpreter.set_noise(case.noise);
    interpreter.set_rival(case.rival.as_ref());
    interpreter.set_step_limit(step_limit.unwrap_or(0));
    let runs: Vec<_> = case.calls.iter().map(|call| interpreter.run(call)).collect();
    let is_defined = step_limit.is_none() || runs.first().is_some_and(Result::is_ok);
    is_defined.then(|| Reference::from_runs(case, interpreter.setting(), runs))
}

/// Edits that are tried together.
type Group = Vec<Edit>;

struct Candidate {
    group: Group,
    case: Case,
    cost: Cost,
    fingerprint: u64,
}

struct Reducer<'a> {
    tester: &'a Tester,
    failure: &'a Failure,
    stop: &'a AtomicBool,
    on_smaller: &'a mut dyn FnMut(&Case, &Symptom),
    best: Case,
    cost: Cost,
    /// Earlier bests, each a good deal smaller than the one before.
    milestones: Vec<Case>,
    /// The fingerprints of the candidates that were no good.
    rejected: FxHashSet<u64>,
    work_left: usize,
    hangs_left: usize,
}

impl<'a> Reducer<'a> {
    fn new(
        tester: &'a Tester,
        case: &Case,
        failure: &'a Failure,
        stop: &'a AtomicBool,
        on_smaller: &'a mut dyn FnMut(&Case, &Symptom),
    ) -> Self {
        let mut best = case.clone();
        best.calls.iter_mut().for_each(|call| call.expected = None);
        // The passes work from the first call.
        if let Some(first) = showing_call(case, failure, tester.target()) {
            best.calls.swap(0, first);
        }
        let cost = Cost::of(&best, tester.target());
        Self {
            tester,
            failure,
            stop,
            on_smaller,
            best,
            cost,
            milestones: Vec::new(),
            rejected: FxHashSet::default(),
            work_left: BUDGET.0 + BUDGET.1 * cost.instructions,
            hangs_left: MAX_HANGS,
        }
    }

    fn is_over(&self) -> bool {
        self.work_left == 0 || self.hangs_left == 0 || self.stop.load(Ordering::Relaxed)
    }

    fn is_hang(&self) -> bool {
        self.failure.symptom.kind() == Kind::Hang
    }

    fn batches(&self) -> bool {
        self.tester.backend().batch_size() > 1 && !self.is_hang()
    }

    /// Whether each candidate that still fails stops the compiler, which must then start again for
    /// the rest of its batch. While many do, it is cheaper to try them one by one.
    fn stops_compiler(&self) -> bool {
        matches!(self.failure.symptom, Symptom::Compiler(_))
    }

    fn first_batch_work(&self) -> usize {
        if self.batches() && !self.stops_compiler() { WORK_PER_BATCH.0 } else { 1 }
    }

    /// Runs the passes, and says whether that helped. Those that only polish wait until the others
    /// have nothing left to remove.
    fn round(&mut self) -> Result<bool, BackendError> {
        let before = self.cost;
        for (index, pass) in PASSES.iter().enumerate() {
            if pass.polishes && self.cost.instructions < before.instructions {
                break;
            } else if self.cost.instructions <= SMALL_CASE && self.batches() {
                self.sweep(&PASSES[index..])?;
                break;
            }
            self.sweep(&PASSES[index..=index])?;
        }
        Ok(self.cost < before && !self.is_over())
    }

    /// Tries each group of edits that the passes propose, on top of those that it has already
    /// accepted.
    fn sweep(&mut self, passes: &[Pass]) -> Result<(), BackendError> {
        'afresh: while !self.is_over() {
            let base = self.best.clone();
            let analysis = Analysis::new(&base, self.tester.target());
            let mut queue: VecDeque<_> =
                passes.iter().flat_map(|it| it.groups(&analysis)).collect();
            let (mut draft, mut batch_work) = (Draft::new(&base), self.first_batch_work());
            while !queue.is_empty() && !self.is_over() {
                let batch = self.next_batch(&draft, &mut queue, batch_work);
                if self.batches() {
                    batch_work = (2 * batch_work).clamp(WORK_PER_BATCH.0 / 2, WORK_PER_BATCH.1);
                }
                let mut failing = self.still_failing(batch, analysis.step_limit())?;
                failing.sort_by_key(|(candidate, _)| candidate.cost);
                let mut failing = failing.into_iter();
                let Some((winner, symptom)) = failing.next() else { continue };
                (self.on_smaller)(&winner.case, &symptom);
                winner.group.iter().for_each(|edit| edit(&mut draft));
                (self.best, self.cost) = (winner.case, winner.cost);
                self.note_milestone();
                self.hangs_left -= usize::from(self.is_hang());
                if self.stops_compiler() {
                    batch_work = self.first_batch_work();
                }
                // A draft is as large as its base, so a much smaller case is worth a new one.
                if 2 * self.cost.instructions < base.module.instruction_count() {
                    continue 'afresh;
                }
                retry_together(failing.map(|(it, _)| it.group).collect(), &mut queue);
            }
            break;
        }
        Ok(())
    }

    fn note_milestone(&mut self) {
        let last = self.milestones.last().map(|case| case.module.instruction_count());
        if self.batches() && last.is_none_or(|last| 5 * self.cost.instructions <= 4 * last) {
            self.milestones.push(self.best.clone());
        }
    }

    /// A compiler that reads stale memory may fail on a candidate only after others of its batch.
    /// The result is then the last milestone that fails alone.
    fn finish(self) -> Result<Case, BackendError> {
        if self.milestones.is_empty() {
            return Ok(self.best);
        }
        for case in self.milestones.iter().chain([&self.best]).rev() {
            let Ok(reference) = Reference::new(case, self.tester.target()) else { continue };
            let outcomes = self.tester.test(&[(&reference).into()], &self.failure.config)?;
            if outcomes[0].shows(&self.failure.symptom) {
                return Ok(case.clone());
            }
        }
        Ok(self.best)
    }

    fn next_batch(
        &mut self,
        draft: &Draft,
        queue: &mut VecDeque<Group>,
        wanted_work: usize,
    ) -> Vec<Candidate> {
        let (mut batch, mut work) = (Vec::<Candidate>::new(), 0);
        while work < wanted_work && !self.is_over() {
            let Some(group) = queue.pop_front() else { break };
            self.spend(1 + self.cost.instructions / BUILDS_PER_TEST);
            let mut draft = draft.clone();
            group.iter().for_each(|edit| edit(&mut draft));
            let Some(case) = draft.finish() else { continue };
            let cost = Cost::of(&case, self.tester.target());
            if cost >= self.cost || verify(&case.module).is_err() {
                continue;
            }
            let fingerprint = xxhash_rust::xxh3::xxh3_64(case.to_string().as_bytes());
            if self.rejected.insert(fingerprint) {
                work += cost.instructions + WORK_PER_TEST;
                batch.push(Candidate { group, case, cost, fingerprint });
            }
        }
        batch
    }

    fn still_failing(
        &mut self,
        batch: Vec<Candidate>,
        step_limit: Option<u64>,
    ) -> Result<Vec<(Candidate, Symptom)>, BackendError> {
        let target = self.tester.target();
        let references: Vec<_> =
            batch.iter().map(|it| interpret(&it.case, target, step_limit)).collect();
        let subjects: Vec<_> = references.iter().flatten().map(Subject::from).collect();
        if subjects.is_empty() {
            return Ok(Vec::new());
        }
        let sizes =
            subjects.iter().map(|subject| subject.reference.case.module.instruction_count());
        self.spend(sizes.map(|size| size + WORK_PER_TEST).sum());
        let mut outcomes = self.tester.test(&subjects, &self.failure.config)?.into_iter();
        let symptom = |reference: &Option<Reference>| {
            let outcome = reference.as_ref().and_then(|_| outcomes.next())?;
            outcome.symptoms.into_iter().find(|it| it.is_like(&self.failure.symptom))
        };
        let symptoms: Vec<_> = references.iter().map(symptom).collect();
        let failing = batch.into_iter().zip(symptoms).filter_map(|(it, shown)| Some((it, shown?)));
        Ok(failing.inspect(|(it, _)| _ = self.rejected.remove(&it.fingerprint)).collect())
    }

    fn spend(&mut self, work: usize) {
        self.work_left = self.work_left.saturating_sub(work);
    }
}

/// Queues the groups that worked beside a batch's winner: ever more of them at once, since they
/// often add up, and then each alone.
fn retry_together(groups: Vec<Group>, queue: &mut VecDeque<Group>) {
    groups.iter().rev().for_each(|group| queue.push_front(group.clone()));
    let mut count = 1;
    while count < groups.len() {
        count = groups.len().min(2 * count);
        queue.push_front(groups[..count].concat());
    }
}
