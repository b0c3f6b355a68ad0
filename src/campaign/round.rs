//! One round: takes a stretch of cases from the source, and tests them on all threads.
//!
//! Threads claim *batches* of consecutive cases in order. A round that ends early returns only the
//! batches before the first that is missing, so what was tested is always a prefix of the stretch.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use phidiff_backends::subprocess::Silence;
use phidiff_ir::Case;

use super::progress::Progress;
use super::source::CaseSource;
use super::stall::StallDetector;
use crate::process::cancel;
use crate::store::record::{PendingCase, Shard, Tally};
use crate::tester::{Failure, Matrix, Stage, Subject, TestStatus};

/// Even where the compiler takes programs one by one, a batch spreads the cost of keeping counts.
const MIN_BATCH: usize = 4;

/// Consecutive cases of the shard, which one thread tested together.
pub struct Batch {
    pub tally: Tally,
    pub failing: Vec<PendingCase>,
    pub lost: Vec<LostCase>,
}

/// A case that got no verdict because something other than the compiler failed.
pub struct LostCase {
    pub number: u64,
    pub case: Case,
    pub config: String,
    pub what: String,
}

pub struct Round<'a> {
    pub matrix: &'a Matrix,
    pub source: &'a dyn CaseSource,
    pub seed: u64,
    pub shard: Shard,
    pub progress: &'a Progress,
}

pub fn batch_size(matrix: &Matrix) -> u64 {
    matrix.tester.backend().batch_size().max(MIN_BATCH) as u64
}

impl Round<'_> {
    /// Tests the shard's cases at these positions, or those before the moment that `is_over`.
    pub fn run(
        &self,
        positions: Range<u64>,
        is_over: impl Fn() -> bool + Sync,
        stalls: &mut StallDetector,
    ) -> Result<Vec<Batch>> {
        let share = (positions.end - positions.start).div_ceil(rayon::current_num_threads() as u64);
        let size = batch_size(self.matrix).min(share);
        // Threads claim batches in order and finish what they claim, unless tests are cancelled.
        let next = AtomicU64::new(positions.start);
        let claim = || (!is_over()).then(|| next.fetch_add(size, Relaxed));
        let per_thread = rayon::broadcast(|_| {
            let starts = std::iter::from_fn(claim).take_while(|start| *start < positions.end);
            let mut tested = Vec::new();
            for start in starts {
                let (batch, silence) =
                    Silence::during(|| self.test(start..positions.end.min(start + size)));
                tested.push((start, batch, silence));
                if tested.last().is_some_and(|(_, batch, _)| batch.is_err()) {
                    break;
                }
            }
            tested
        });
        let mut batches: Vec<_> = per_thread.into_iter().flatten().collect();
        batches.sort_unstable_by_key(|(start, ..)| *start);
        for (_, batch, silence) in &batches {
            match batch {
                Ok(_) => stalls.batch_ended(*silence),
                Err(_) => stalls.batch_was_cut_off(*silence),
            }
        }
        let batches = batches.into_iter().map(|(_, batch, _)| batch);
        batches.take_while(|batch| batch.is_ok() || !cancel::is_cancelled()).collect()
    }

    fn test(&self, positions: Range<u64>) -> Result<Batch> {
        let Matrix { tester, configs, has_named_configs, .. } = self.matrix;
        let tally = Tally::of(configs, *has_named_configs);
        let mut batch = Batch { tally, failing: vec![], lost: vec![] };
        let (mut cases, mut runs) = (Vec::new(), Vec::new());
        for number in positions.map(|position| self.shard.number(position)) {
            let generate =
                || catch_unwind(AssertUnwindSafe(|| self.source.case(self.seed, number)));
            // Otherwise a campaign would stop at this case however often it was resumed.
            let Ok((case, its_runs)) = tester.clock().time(Stage::Generate, generate) else {
                batch.tally.cases += 1;
                batch.tally.errors.add(&format!("phidiff failed to generate case {number}"), 1);
                continue;
            };
            cases.push((number, case));
            runs.push(its_runs);
        }
        let exec = tester.spec().exec;
        let references =
            runs.into_iter().zip(&cases).map(|(runs, (_, case))| match exec.wants_rival(case) {
                true => runs.into_reference(case),
                false => runs.into_reference_without_rival(case),
            });
        let references =
            tester.clock().time(Stage::Generate, || references.collect::<Result<Vec<_>, _>>())?;
        let subjects: Vec<_> = references.iter().map(Subject::from).collect();
        let rows = tester.test_all(&subjects, configs)?;

        for ((&(number, _), reference), outcomes) in cases.iter().zip(&references).zip(&rows) {
            batch.tally.count(reference, outcomes);
            let failures = Failure::all(configs, outcomes);
            if !failures.is_empty() {
                batch.failing.push(PendingCase {
                    number,
                    text: reference.case.to_string(),
                    failures,
                });
            }
            batch.lost.extend(configs.iter().zip(outcomes).find_map(|(config, outcome)| {
                let (TestStatus::ExecutorFault(what) | TestStatus::Error(what)) = &outcome.status
                else {
                    return None;
                };
                let case = reference.case.clone();
                Some(LostCase { number, case, config: config.clone(), what: what.clone() })
            }));
        }
        self.progress.advance(batch.tally.cases);
        Ok(batch)
    }
}
