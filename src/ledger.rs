//! Shares failing cases out among bugs, diagnosing those that no known bug explains.
//!
//! The result is that of taking the failures one at a time, in order, and giving each to the first
//! bug that explains it. Threads only work ahead, so it is the same for any number of them, and
//! however the cases are split between calls.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use phidiff_backends::BackendError;
use rayon::prelude::*;

use crate::session::Rig;
use crate::tester::{Failure, Kind, Symptom};
use crate::triage::{self, Bug, Diagnosis, Effort, Suspect};

/// What the caller does as bugs come to light. Suspects are named by their index.
pub trait Witness {
    /// The suspect is about to be reduced.
    fn suspected(&mut self, _suspect: usize) -> Result<()> {
        Ok(())
    }

    /// The suspect is the first to show this bug.
    fn diagnosed(&mut self, suspect: usize, diagnosis: Diagnosis) -> Result<()>;
}

/// For each suspect, the bugs that it hits, as indices into `known`, to which new ones are added.
/// If the effort is stopped, only the leading suspects that were settled are listed.
pub fn settle(
    rig: &Rig,
    mut suspects: Vec<Suspect>,
    known: &mut Vec<Bug>,
    effort: Effort,
    witness: &mut impl Witness,
) -> Result<Vec<BTreeSet<usize>>> {
    let mut hits = vec![BTreeSet::new(); suspects.len()];
    let mut ahead: Vec<(usize, Failure, Option<Diagnosis>)> = Vec::new();
    let (mut tried, mut settled) = (0, suspects.len());
    suspects.iter_mut().for_each(|suspect| drop_echoes(&mut suspect.failures));
    loop {
        strike_explained(rig, &mut suspects, &known[tried..], |suspect, bug| {
            hits[suspect].insert(tried + bug);
        })?;
        tried = known.len();
        let Some(first) = suspects.iter().position(|suspect| !suspect.failures.is_empty()) else {
            hits.truncate(settled);
            return Ok(hits);
        };
        ahead.retain(|(suspect, failure, _)| suspects[*suspect].failures.contains(failure));
        let is_next = |(suspect, failure, _): &(usize, Failure, Option<Diagnosis>)| {
            *suspect == first && *failure == suspects[first].failures[0]
        };
        if !ahead.iter().any(is_next) {
            let picks = worth_diagnosing(&suspects, &ahead);
            picks.iter().try_for_each(|(suspect, _)| witness.suspected(*suspect))?;
            let diagnoses = picks.into_par_iter().map(|(suspect, failure)| {
                let subject = suspects[suspect].subject;
                triage::diagnose(&rig.tester, subject, failure, &rig.configs, known, effort)
                    .map(|diagnosis| (suspect, failure.clone(), diagnosis))
            });
            ahead.extend(diagnoses.collect::<Result<Vec<_>, _>>()?);
        }
        let next = ahead.iter().position(is_next).expect("the first failure is always picked");
        let (_, failure, diagnosis) = ahead.swap_remove(next);
        let failures = &mut suspects[first].failures;
        failures.retain(|other| *other != failure);
        let Some(diagnosis) = diagnosis else { continue };
        failures.retain(|other| !diagnosis.failures.iter().any(|shown| alike(shown, other)));
        let bug = known.iter().position(|bug| bug.id == diagnosis.bug.id).unwrap_or(known.len());
        hits[first].insert(bug);
        if bug == known.len() {
            // Diagnoses that were made ahead did not know of this bug.
            ahead.retain(|(at, failure, _)| {
                !diagnosis.bug.resembles(suspects[*at].subject, failure)
            });
            known.push(diagnosis.bug.clone());
            witness.diagnosed(first, diagnosis)?;
        }
        // A diagnosis that was cut short is worth reporting, but it settles nothing. So are the
        // bugs that their messages tell apart without one.
        if effort.reduce && effort.stop.load(Relaxed) {
            settled = settled.min(first);
            let has_message =
                |it: &Failure| matches!(it.symptom.kind(), Kind::Crash | Kind::Verifier);
            suspects.iter_mut().for_each(|suspect| suspect.failures.retain(has_message));
        }
    }
}

/// Keeps the first of a case's verifier errors with one message. Configurations run the verifier
/// at different points, so they name different passes for one fault.
fn drop_echoes(failures: &mut Vec<Failure>) {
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
    suspects: &'a [Suspect],
    ahead: &[(usize, Failure, Option<Diagnosis>)],
) -> Vec<(usize, &'a Failure)> {
    let firsts = suspects.iter().enumerate();
    let firsts = firsts.filter_map(|(index, suspect)| Some((index, suspect.failures.first()?)));
    let mut picks: Vec<(usize, &Failure)> = Vec::new();
    for (suspect, failure) in firsts {
        let taken = picks.iter().map(|pick| pick.1).chain(ahead.iter().map(|done| &done.1));
        if picks.is_empty() || !taken.into_iter().any(|other| alike(other, failure)) {
            picks.push((suspect, failure));
        }
        if picks.len() == rayon::current_num_threads() {
            break;
        }
    }
    picks
}

/// Removes the failures that one of `bugs` explains, and reports each as (suspect, bug).
fn strike_explained(
    rig: &Rig,
    suspects: &mut [Suspect],
    bugs: &[Bug],
    mut report: impl FnMut(usize, usize),
) -> Result<(), BackendError> {
    let (indices, open): (Vec<_>, Vec<_>) = (suspects.iter().cloned().enumerate())
        .filter(|(_, suspect)| !suspect.failures.is_empty())
        .unzip();
    if bugs.is_empty() || open.is_empty() {
        return Ok(());
    }
    let share = open.len().div_ceil(rayon::current_num_threads());
    let explanations = open
        .par_chunks(share.min(rig.tester.backend().batch_size()))
        .map(|chunk| triage::recognise(&rig.tester, chunk, bugs))
        .collect::<Result<Vec<_>, _>>()?;
    for (suspect, explanations) in indices.into_iter().zip(explanations.into_iter().flatten()) {
        let mut explanations = explanations.into_iter();
        suspects[suspect].failures.retain(|_| {
            explanations.next().flatten().inspect(|bug| report(suspect, *bug)).is_none()
        });
    }
    Ok(())
}
