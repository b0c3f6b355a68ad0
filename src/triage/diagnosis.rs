//! Finds the bug behind a failure that no known bug explains alone.
//!
//! 1. The known bugs that resemble the failure are tried together, since a case may hit several.
//! 2. The case is reduced, with those bugs' triggers taken out and their broken rules refused.
//!    Otherwise reduction could drift from the new bug to a known one.
//! 3. The reduced case is tested in every configuration, and offered to the known bugs once more.
//! 4. If none explains it, it describes a new bug. If one does, and has a workaround under which
//!    the original still fails, reduction has drifted after all, and is repeated with that
//!    workaround.
//!
//! If the reduced case does not fail again, the original is reported as it is. If the command is
//! stopped, the smallest case so far is reported, and the diagnosis is *provisional*.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phidiff_backends::BackendError;
use phidiff_ir::Case;
use phidiff_oracle::Reference;

use super::recognition::{self, Hypothesis, recognise};
use super::{Bug, FailingCase};
use crate::process::cancel;
use crate::reduce::reduce;
use crate::tester::{Failure, Kind, Outcome, Subject, Symptom, Tester};

/// A compiler that reads uninitialised memory fails only on some runs.
const ATTEMPTS: usize = 6;

#[derive(Clone, Copy)]
pub struct Effort<'a> {
    /// Without reduction there is no blame either, and bugs are told apart only by their symptoms.
    pub reduce: bool,
    /// Ends the reduction with its best result so far.
    pub stop: &'a AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub case: Case,
    pub bug: Bug,
    /// How `case` shows this bug. The first is the one that was diagnosed.
    pub failures: Vec<Failure>,
    /// The configurations in which `case` passes.
    pub passing: Vec<String>,
    /// Whether the work was cut short. The failure is real, but the case may not be minimal, and
    /// `bug` may stand for more than one cause.
    pub provisional: bool,
}

impl Diagnosis {
    /// What can be said of a failure without another test.
    pub(super) fn untested(case: Case, failure: Failure) -> Self {
        let bug = Bug::of_symptom(&failure.symptom);
        Self { case, bug, failures: vec![failure], passing: Vec::new(), provisional: true }
    }
}

/// Works out which bug is behind a failure that none of the `known` bugs explains alone. Only
/// those of them that [resemble](Bug::resembles) the failure make a difference.
///
/// `None` if the failure is a hang that ends when the compiler is given longer.
pub fn diagnose(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    configs: &[String],
    known: &[Bug],
    effort: Effort,
) -> Result<Option<Diagnosis>, BackendError> {
    diagnose_with_progress(tester, subject, failure, configs, known, effort, &|_| {})
}

/// Like [`diagnose`], and tells `on_smaller` the number of instructions as the case shrinks.
pub(super) fn diagnose_with_progress(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    configs: &[String],
    known: &[Bug],
    effort: Effort,
    on_smaller: &dyn Fn(usize),
) -> Result<Option<Diagnosis>, BackendError> {
    let mut smallest = None;
    let mut keep = |case: &Case, symptom: &Symptom| {
        on_smaller(case.module.instruction_count());
        let failure = Failure { config: failure.config.clone(), symptom: symptom.clone() };
        smallest = Some((case.clone(), failure));
    };
    let result = reduce_and_identify(tester, subject, failure, configs, known, effort, &mut keep);
    if !cancel::is_cancelled() {
        return result;
    }
    let (mut case, failure) =
        smallest.unwrap_or_else(|| (subject.reference.case.clone(), failure.clone()));
    state_results(&mut case, tester);
    Ok(Some(Diagnosis::untested(case, failure)))
}

fn reduce_and_identify(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    configs: &[String],
    known: &[Bug],
    effort: Effort,
    on_smaller: &mut dyn FnMut(&Case, &Symptom),
) -> Result<Option<Diagnosis>, BackendError> {
    let bugs: Vec<_> = known.iter().filter(|bug| bug.resembles(subject, failure)).collect();
    let together = Hypothesis { subject, failure, bugs: &bugs };
    if bugs.len() > 1 && recognition::test(tester, &[together])? == [true] {
        let (case, failures) = (subject.reference.case.clone(), vec![failure.clone()]);
        let (bug, passing) = (bugs[0].clone(), Vec::new());
        return Ok(Some(Diagnosis { case, bug, failures, passing, provisional: false }));
    }
    if !effort.reduce {
        return unreduced(tester, subject, failure, configs, Bug::of_symptom(&failure.symptom));
    }
    // With the known bugs' instructions gone, reduction cannot drift to one of them.
    let cleared = together.cleared(tester)?;
    let (start, cleared_failure) = match &cleared {
        Some((case, failure)) => (case, failure),
        None => (subject.reference.case, failure),
    };
    // Nor can it if the compiler refuses the programs that break a known rule.
    let refusals = bugs.iter().filter_map(|bug| bug.refusal());
    let words: Vec<_> = std::iter::once(failure.config.as_str()).chain(refusals).collect();
    let mut guarded = Failure { config: words.join(" "), symptom: cleared_failure.symptom.clone() };
    let mut reduce_to_bug = |guarded: &Failure| {
        let mut case = reduce(tester, start, guarded, effort.stop, on_smaller)?;
        let provisional = effort.stop.load(Relaxed);
        state_results(&mut case, tester);
        let Ok(reference) = Reference::new(&case, tester.target()) else { return Ok(None) };
        let (failures, passing) = try_configs(tester, (&reference).into(), failure, configs)?;
        let bug = match failures.first().filter(|first| first.config == failure.config) {
            Some(first) => identify(tester, (&reference).into(), first, &bugs)?,
            None => None,
        };
        Ok(bug.map(|bug| Diagnosis { case, bug, failures, passing, provisional }))
    };
    if let Some(mut diagnosis) = reduce_to_bug(&guarded)? {
        // It can still drift to a bug that is known only by its pass. Then it is repeated without
        // that pass, which is not the first choice because it changes the code of the rest.
        while let Some(flags) = diagnosis.bug.evidence.workaround.as_ref()
            && bugs.iter().any(|known| known.id == diagnosis.bug.id)
            && !guarded.config.contains(flags)
        {
            guarded.config = format!("{} {flags}", guarded.config);
            let Ok(reference) = Reference::new(start, tester.target()) else { break };
            if !tester.test(&[(&reference).into()], &guarded.config)?[0].shows(&guarded.symptom) {
                break;
            }
            let Some(other) = reduce_to_bug(&guarded)? else { break };
            diagnosis = other;
        }
        return Ok(Some(diagnosis));
    }
    let provisional = effort.stop.load(Relaxed);
    // Only the user's own text fails, through something that the parser passes over.
    let bug = Bug::describe(tester, subject, failure)?;
    let diagnosis = unreduced(tester, subject, failure, configs, bug)?;
    Ok(diagnosis.map(|diagnosis| Diagnosis { provisional, ..diagnosis }))
}

/// The bug of a reduced case, which may turn out to be one of the `known` after all.
fn identify(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    known: &[&Bug],
) -> Result<Option<Bug>, BackendError> {
    let known: Vec<_> = known.iter().copied().cloned().collect();
    let failing = FailingCase { subject, failures: vec![failure.clone()] };
    if let Some(index) = recognise(tester, &[failing], &known)?[0][0] {
        return Ok(Some(known[index].clone()));
    }
    if !is_confirmed(tester, subject, failure)? {
        return Ok(None);
    }
    let bug = Bug::describe(tester, subject, failure)?;
    // The kind, and so the id, of one bug can differ with the way that it surfaces.
    let same = known.into_iter().find(|it| it.blame == bug.blame && it.evidence == bug.evidence);
    Ok(same.or(Some(bug)))
}

/// A hang counts only if it lasts when the compiler is given longer.
fn is_confirmed(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
) -> Result<bool, BackendError> {
    Ok(failure.symptom.kind() != Kind::Hang
        || tester.backend().confirms_hang(subject.program(), &failure.config)?)
}

fn unreduced(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    configs: &[String],
    bug: Bug,
) -> Result<Option<Diagnosis>, BackendError> {
    if !is_confirmed(tester, subject, failure)? {
        return Ok(None);
    }
    let (mut failures, passing) = try_configs(tester, subject, failure, configs)?;
    failures.retain(|other| other.config != failure.config);
    failures.insert(0, failure.clone());
    let case = subject.reference.case.clone();
    Ok(Some(Diagnosis { case, bug, failures, passing, provisional: false }))
}

/// Writes each call's right result into the case.
fn state_results(case: &mut Case, tester: &Tester) {
    let Ok(reference) = Reference::new(case, tester.target()) else { return };
    let stated = |run: &phidiff_oracle::Run| {
        let result = run.observation.result().filter(|result| result.is_compared())?;
        Some(result.to_constant(&reference.map))
    };
    let results: Vec<_> =
        reference.runs.iter().map(|run| run.as_ref().ok().and_then(stated)).collect();
    case.calls.iter_mut().zip(results).for_each(|(call, result)| call.expected = result);
}

/// An outcome that shows the failure, if one of a few attempts does.
pub fn reproduce(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
) -> Result<Option<Outcome>, BackendError> {
    for _ in 0..ATTEMPTS {
        let outcome = tester.test(&[subject], &failure.config)?.remove(0);
        if outcome.shows(&failure.symptom) {
            return Ok(Some(outcome));
        }
    }
    Ok(None)
}

/// The failures that are like `failure`, its configuration first, and the configurations that pass.
fn try_configs(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    configs: &[String],
) -> Result<(Vec<Failure>, Vec<String>), BackendError> {
    let others = configs.iter().filter(|config| **config != failure.config);
    let configs: Vec<_> = std::iter::once(&failure.config).chain(others).cloned().collect();
    // One test for each, since only those are kept for a run that resumes this one.
    let outcomes = configs.iter().map(|config| tester.test(&[subject], config));
    let mut outcomes = outcomes.collect::<Result<Vec<_>, _>>()?.concat();
    if !outcomes[0].shows(&failure.symptom)
        && let Some(failing) = reproduce(tester, subject, failure)?
    {
        outcomes[0] = failing;
    }
    let mut failures = Failure::all(&configs, &outcomes);
    failures.retain(|other| other.symptom.is_like(&failure.symptom));
    let passing = configs.into_iter().zip(outcomes).filter(|(_, outcome)| outcome.passed());
    Ok((failures, passing.map(|(config, _)| config).collect()))
}
