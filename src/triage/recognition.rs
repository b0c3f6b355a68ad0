//! Tells whether a failure is a known bug's, without reducing it.
//!
//! A bug *resembles* a failure if it could cause that symptom, and the case holds its trigger. That
//! needs no test, but it is not enough, because a known bug must not hide a new one. The bug
//! *explains* the failure only if each *remedy* that the bug has also makes the failure go away:
//!
//! 1. compiling the case with the bug's workaround;
//! 2. taking the bug's trigger out of the case.
//!
//! A crash or a verifier error has neither, so its message decides. A *hypothesis* may name several
//! bugs, whose remedies are then applied together, for a case that hits more than one.
//!
//! A trial that gives no answer counts against the hypothesis, which costs a reduction but hides no
//! bug. Hangs are the exception, since their reductions take minutes. A new bug is taken for a
//! known one if both remedies happen to cure it too.

use std::collections::{BTreeMap, BTreeSet};

use phidiff_backends::{BackendError, BlameScope};
use phidiff_ir::Case;

use super::trial::{Effect, Trial, run_trials};
use super::{Bug, FailingCase};
use crate::tester::{Failure, Kind, Subject, Tester};

/// A failure, and the known bugs that may be behind it.
#[derive(Clone, Copy)]
pub(super) struct Hypothesis<'a> {
    pub subject: Subject<'a>,
    pub failure: &'a Failure,
    pub bugs: &'a [&'a Bug],
}

/// What is done to a case to keep some bugs from showing.
#[derive(Clone, Copy, PartialEq)]
enum Remedy {
    /// Their workarounds, and removal for those that have none.
    Workaround,
    /// Removal of their triggers, and workarounds for those that have none.
    Removal,
}

/// For each failure of each case, the first of the `known` bugs that explains it. Whether a bug
/// explains a failure depends on nothing else in either list.
pub fn recognise(
    tester: &Tester,
    cases: &[FailingCase],
    known: &[Bug],
) -> Result<Vec<Vec<Option<usize>>>, BackendError> {
    let mut explanations: Vec<_> = cases.iter().map(|it| vec![None; it.failures.len()]).collect();
    for (index, bug) in known.iter().enumerate() {
        let (bugs, mut slots, mut hypotheses) = ([bug], Vec::new(), Vec::new());
        for (FailingCase { subject, failures }, row) in cases.iter().zip(&mut explanations) {
            for (failure, slot) in failures.iter().zip(row) {
                if slot.is_none() && bug.resembles(*subject, failure) {
                    slots.push(slot);
                    hypotheses.push(Hypothesis { subject: *subject, failure, bugs: &bugs });
                }
            }
        }
        for (slot, holds) in slots.into_iter().zip(test(tester, &hypotheses)?) {
            *slot = holds.then_some(index);
        }
    }
    Ok(explanations)
}

/// Whether each hypothesis holds: neither remedy leaves the failure standing.
pub(super) fn test(tester: &Tester, hypotheses: &[Hypothesis]) -> Result<Vec<bool>, BackendError> {
    let mut holds: Vec<_> = hypotheses.iter().map(|it| !it.is_too_coarse(tester)).collect();
    for remedy in [Remedy::Workaround, Remedy::Removal] {
        let mut batches = BTreeMap::<String, (Vec<usize>, Vec<Trial>)>::new();
        for (index, hypothesis) in hypotheses.iter().enumerate() {
            if holds[index] && hypothesis.needs(remedy) {
                let (config, trial) = hypothesis.trial(remedy);
                let (indices, trials) = batches.entry(config).or_default();
                indices.push(index);
                trials.push(trial);
            }
        }
        for (config, (indices, trials)) in batches {
            for (index, effect) in indices.into_iter().zip(run_trials(tester, &trials, &config)?) {
                // In doubt the failure gets a diagnosis, unless that is as slow as a hang's.
                let is_hang = hypotheses[index].failure.symptom.kind() == Kind::Hang;
                holds[index] =
                    matches!(effect, Effect::Cured) || matches!(effect, Effect::Unknown) && is_hang;
            }
        }
    }
    Ok(holds)
}

impl<'a> Hypothesis<'a> {
    /// Switching a pass off also cures a rule that is broken inside it, which is another bug.
    fn is_too_coarse(&self, tester: &Tester) -> bool {
        let blames_a_pass = |bug: &&Bug| {
            bug.evidence.scope == BlameScope::Pass && bug.evidence.workaround.is_some()
        };
        self.bugs.iter().all(blames_a_pass)
            && tester.backend().breaks_a_rule(self.subject.program(), &self.failure.config)
    }

    fn needs(&self, remedy: Remedy) -> bool {
        self.bugs.iter().any(|bug| match remedy {
            Remedy::Workaround => bug.evidence.workaround.is_some(),
            Remedy::Removal => bug.evidence.trigger.is_some(),
        })
    }

    /// The remedy's configuration and trial.
    fn trial(&self, remedy: Remedy) -> (String, Trial<'a>) {
        let (mut workarounds, mut removed) = (BTreeSet::new(), Vec::new());
        for evidence in self.bugs.iter().map(|bug| &bug.evidence) {
            match (&evidence.workaround, evidence.trigger) {
                (Some(_), Some(trigger)) if remedy == Remedy::Removal => removed.push(trigger),
                (Some(workaround), _) => _ = workarounds.insert(workaround.as_str()),
                (None, trigger) => removed.extend(trigger),
            }
        }
        let words: Vec<_> = [self.failure.config.as_str()].into_iter().chain(workarounds).collect();
        (words.join(" "), Trial { subject: self.subject, symptom: &self.failure.symptom, removed })
    }

    /// The case without the bugs' triggers, and its failure, if it still fails.
    pub fn cleared(&self, tester: &Tester) -> Result<Option<(Case, Failure)>, BackendError> {
        let removed: Vec<_> = self.bugs.iter().filter_map(|bug| bug.evidence.trigger).collect();
        if removed.is_empty() {
            return Ok(None);
        }
        let config = self.failure.config.clone();
        let trial = Trial { subject: self.subject, symptom: &self.failure.symptom, removed };
        Ok(match run_trials(tester, &[trial], &config)?.pop() {
            Some(Effect::Persists { case: Some(case), symptom }) => {
                Some((*case, Failure { config, symptom }))
            }
            _ => None,
        })
    }
}
