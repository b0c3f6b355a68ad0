//! Deduplication: assigns the failures of many cases to bugs, and diagnoses those that are new.
//!
//! A failure is *open* until it is assigned. The result is always that of this simple procedure:
//!
//! ```text
//! for each failure, in the order of the cases:
//!     give it to the first known bug that explains it
//!     if there is none, diagnose it, and add its bug to the known ones
//! ```
//!
//! Two shortcuts use all threads. Each new bug is tried on many open failures at once, which is
//! sound because whether a bug explains a failure depends on those two alone. And while the first
//! open failure is diagnosed, spare threads diagnose later ones *ahead* of their turn. Such a
//! diagnosis is thrown away if a bug that resembles its failure is added first. So the result is
//! the same for any number of threads, and however the cases are split between calls.
//!
//! If the command is stopped, the cases from the first open failure on get no hits. A failure among
//! them that no known bug could cause is certainly new, and is reported with a provisional
//! diagnosis.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use phidiff_backends::BackendError;
use rayon::prelude::*;

use super::diagnosis::diagnose_with_progress;
use super::{Bug, Diagnosis, Effort, FailingCase, recognise};
use crate::process::cancel;
use crate::tester::{Failure, Kind, Matrix, Symptom};

/// Enough cases to make the cost of starting a compiler for them small.
const WINDOW_PER_THREAD: usize = 16;

/// What the caller does as bugs come to light. Cases are named by their index.
pub trait Observer: Sync {
    /// The case is about to be reduced.
    fn reducing(&mut self, _index: usize) -> Result<()> {
        Ok(())
    }

    /// Its reduction has got down to this many instructions.
    fn shrunk(&self, _index: usize, _instructions: usize) {}

    /// The case is the first to show this bug.
    fn diagnosed(&mut self, index: usize, diagnosis: Diagnosis) -> Result<()>;
}

/// A case's index, one of its failures, and the result of diagnosing that.
type Diagnosed = (usize, Failure, Option<Diagnosis>);

/// For each case, the bugs that it hits, as indices into `known`, to which new ones are added.
/// If the effort is stopped, only the leading cases with no open failure are listed.
pub fn assign(
    matrix: &Matrix,
    mut cases: Vec<FailingCase>,
    known: &mut Vec<Bug>,
    effort: Effort,
    observer: &mut impl Observer,
) -> Result<Vec<BTreeSet<usize>>> {
    cases.iter_mut().for_each(|case| drop_repeated_verifier_errors(&mut case.failures));
    let hits = vec![BTreeSet::new(); cases.len()];
    let mut work = Deduplication { matrix, cases, known, effort, hits, ahead: Vec::new() };
    match work.assign_in_windows(observer) {
        Err(_) if cancel::is_cancelled() => {}
        result => result?,
    }
    work.report_unassigned(observer)?;
    work.hits.truncate(work.first_open().unwrap_or(usize::MAX));
    Ok(work.hits)
}

struct Deduplication<'a, 'case> {
    matrix: &'a Matrix,
    /// Each with the failures that are still open.
    cases: Vec<FailingCase<'case>>,
    known: &'a mut Vec<Bug>,
    effort: Effort<'a>,
    hits: Vec<BTreeSet<usize>>,
    /// Diagnoses whose failures have not had their turn.
    ahead: Vec<Diagnosed>,
}

impl Deduplication<'_, '_> {
    fn first_open(&self) -> Option<usize> {
        self.cases.iter().position(|case| !case.failures.is_empty())
    }

    fn find_ahead(&self, index: usize, failure: &Failure) -> Option<usize> {
        self.ahead.iter().position(|done| done.0 == index && done.1 == *failure)
    }

    /// Finishes a few cases before it looks at the next, so that a short run gets through the front
    /// of a long queue.
    fn assign_in_windows(&mut self, observer: &mut impl Observer) -> Result<()> {
        let window = WINDOW_PER_THREAD * rayon::current_num_threads();
        while let Some(first) = self.first_open() {
            let end = self.cases.len().min(first + window);
            self.assign_in_order(end, observer)?;
            if self.first_open().is_some_and(|open| open < end) {
                break;
            }
        }
        Ok(())
    }

    /// Goes on until no case before `end` has an open failure, or the effort is stopped.
    fn assign_in_order(&mut self, end: usize, observer: &mut impl Observer) -> Result<()> {
        let mut tried = 0;
        loop {
            let cases = &mut self.cases[..end];
            remove_explained(self.matrix, cases, &self.known[tried..], |index, bug| {
                self.hits[index].insert(tried + bug);
            })?;
            tried = self.known.len();
            let Some(first) = self.first_open().filter(|first| *first < end) else { return Ok(()) };
            let failure = self.cases[first].failures[0].clone();
            self.ahead.retain(|(at, failure, _)| self.cases[*at].failures.contains(failure));
            if self.find_ahead(first, &failure).is_none() && !self.effort.stop.load(Relaxed) {
                self.diagnose_some(end, observer)?;
            }
            let is_whole =
                |at: &usize| !self.ahead[*at].2.as_ref().is_some_and(|it| it.provisional);
            let Some(next) = self.find_ahead(first, &failure).filter(is_whole) else {
                return Ok(());
            };
            let mut shown = Vec::new();
            if let Some(diagnosis) = self.ahead[next].2.clone() {
                shown.clone_from(&diagnosis.failures);
                let bug = self.adopt(first, diagnosis, observer)?;
                self.hits[first].insert(bug);
                // The finding's files may lack the compiler's listings.
                cancel::check()?;
            }
            self.cases[first]
                .failures
                .retain(|other| *other != failure && !shown.iter().any(|it| alike(it, other)));
        }
    }

    fn diagnose_some(&mut self, end: usize, observer: &mut impl Observer) -> Result<()> {
        let picks = worth_diagnosing(&self.cases[..end], &self.ahead);
        picks.iter().try_for_each(|(index, _)| observer.reducing(*index))?;
        let Matrix { tester, configs, .. } = self.matrix;
        let diagnoses = picks.into_par_iter().map(|(index, failure)| {
            let (subject, known, effort) = (self.cases[index].subject, &self.known, self.effort);
            let shrunk = |instructions| observer.shrunk(index, instructions);
            diagnose_with_progress(tester, subject, failure, configs, known, effort, &shrunk)
                .map(|diagnosis| (index, failure.clone(), diagnosis))
        });
        let diagnoses = diagnoses.collect::<Result<Vec<_>, _>>()?;
        self.ahead.extend(diagnoses);
        Ok(())
    }

    /// The index of the diagnosed bug, which is reported and added if it is new.
    fn adopt(
        &mut self,
        index: usize,
        diagnosis: Diagnosis,
        observer: &mut impl Observer,
    ) -> Result<usize> {
        if let Some(index) = self.known.iter().position(|bug| bug.id == diagnosis.bug.id) {
            return Ok(index);
        }
        let bug = diagnosis.bug.clone();
        observer.diagnosed(index, diagnosis)?;
        // Diagnoses that were made ahead did not know of this bug.
        self.ahead.retain(|(at, failure, _)| !bug.resembles(self.cases[*at].subject, failure));
        self.known.push(bug);
        Ok(self.known.len() - 1)
    }

    fn report_unassigned(&mut self, observer: &mut impl Observer) -> Result<()> {
        for (index, case) in self.cases.clone().into_iter().enumerate() {
            for failure in case.failures {
                if self.known.iter().any(|bug| bug.could_cause(&failure.symptom)) {
                    continue;
                }
                let diagnosis = match self.find_ahead(index, &failure) {
                    Some(at) => self.ahead[at].2.clone(),
                    None => Some(Diagnosis::untested(case.subject.reference.case.clone(), failure)),
                };
                // Only a whole diagnosis shows that the compiler was not merely slow.
                let is_certain = |it: &Diagnosis| !it.provisional || it.bug.kind != Kind::Hang;
                if let Some(diagnosis) = diagnosis.filter(is_certain) {
                    self.adopt(index, diagnosis, observer)?;
                }
            }
        }
        Ok(())
    }
}

/// Keeps the first of a case's verifier errors with one message. Configurations run the verifier
/// at different points, so they name different passes for one fault.
fn drop_repeated_verifier_errors(failures: &mut Vec<Failure>) {
    let mut messages = BTreeSet::new();
    failures.retain(|failure| match &failure.symptom {
        Symptom::Compiler(error) if failure.symptom.kind() == Kind::Verifier => {
            messages.insert(error.signature.clone())
        }
        _ => true,
    });
}

/// Whether two failures look like one bug's, before any triage.
fn alike(one: &Failure, other: &Failure) -> bool {
    one.config == other.config && one.symptom.is_like(&other.symptom)
}

/// The first open failure, and for each spare thread a later one that is probably another bug.
fn worth_diagnosing<'a>(
    cases: &'a [FailingCase],
    ahead: &[Diagnosed],
) -> Vec<(usize, &'a Failure)> {
    let firsts = cases.iter().enumerate();
    let firsts = firsts.filter_map(|(index, case)| Some((index, case.failures.first()?)));
    let mut picks: Vec<(usize, &Failure)> = Vec::new();
    for (index, failure) in firsts {
        let taken = picks.iter().map(|pick| pick.1).chain(ahead.iter().map(|done| &done.1));
        if picks.is_empty() || !taken.into_iter().any(|other| alike(other, failure)) {
            picks.push((index, failure));
        }
        if picks.len() == rayon::current_num_threads() {
            break;
        }
    }
    picks
}

/// Removes the failures that one of `bugs` explains, and reports each as (case, bug).
fn remove_explained(
    matrix: &Matrix,
    cases: &mut [FailingCase],
    bugs: &[Bug],
    mut report: impl FnMut(usize, usize),
) -> Result<(), BackendError> {
    let (indices, open): (Vec<_>, Vec<_>) =
        (cases.iter().cloned().enumerate()).filter(|(_, case)| !case.failures.is_empty()).unzip();
    if bugs.is_empty() || open.is_empty() {
        return Ok(());
    }
    let share = open.len().div_ceil(rayon::current_num_threads());
    let explanations = open
        .par_chunks(share.min(matrix.tester.backend().batch_size()))
        .map(|chunk| recognise(&matrix.tester, chunk, bugs))
        .collect::<Result<Vec<_>, _>>()?;
    for (index, explanations) in indices.into_iter().zip(explanations.into_iter().flatten()) {
        let mut explanations = explanations.into_iter();
        cases[index]
            .failures
            .retain(|_| explanations.next().flatten().inspect(|bug| report(index, *bug)).is_none());
    }
    Ok(())
}
