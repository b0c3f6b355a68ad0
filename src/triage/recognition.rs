//! Tells whether a failure is a known bug's, without reducing it.
//!
//! Resemblance is not enough, because a known bug must not hide a new one. The failure must also go
//! away when the bug's workaround is switched on, and when the bug's essential instructions are
//! taken out of the case.

use std::collections::{BTreeMap, BTreeSet};

use phidiff_backends::{BackendError, BlameScope};
use phidiff_ir::Case;
use phidiff_oracle::Reference;

use super::op_class::OpClass;
use super::{Bug, FailingCase, rewrite};
use crate::tester::{Failure, Kind, Subject, Symptom, Tester};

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
    /// Removal of their essential instructions, and workarounds for those that have none.
    Removal,
}

/// For each failure of each suspect, the first of the `known` bugs that explains it. Whether a bug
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

    /// The case without the bugs' essential constructs, and its failure, if it still fails.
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

/// A failing case, to be tested again without some constructs.
pub(super) struct Trial<'a> {
    pub subject: Subject<'a>,
    pub symptom: &'a Symptom,
    pub removed: Vec<OpClass>,
}

pub(super) enum Effect {
    Cured,
    /// `case` is the rewritten case, if anything was removed.
    Persists {
        case: Option<Box<Case>>,
        symptom: Symptom,
    },
    /// The rewritten case is not defined, or was not compared.
    Unknown,
}

pub(super) fn run_trials(
    tester: &Tester,
    trials: &[Trial],
    config: &str,
) -> Result<Vec<Effect>, BackendError> {
    let rewritten = |trial: &Trial| {
        let call = match trial.symptom {
            Symptom::Machine(difference) => difference.call,
            Symptom::Compiler(_) => 0,
        };
        let wanted = !trial.removed.is_empty();
        wanted.then(|| rewrite::without(trial.subject.reference, call, &trial.removed)).flatten()
    };
    let cases: Vec<_> = trials.iter().map(rewritten).collect();
    let references = cases.iter().map(|case| Reference::new(case.as_ref()?, tester.target()).ok());
    let references: Vec<_> = references.collect();
    let subjects = trials.iter().zip(&references).map(|(trial, reference)| {
        if trial.removed.is_empty() {
            Some(trial.subject)
        } else {
            reference.as_ref().map(Subject::from)
        }
    });
    let subjects: Vec<_> = subjects.collect();
    let mut outcomes =
        tester.test(&subjects.iter().flatten().copied().collect::<Vec<_>>(), config)?.into_iter();
    let effects = trials.iter().zip(subjects).zip(&cases).map(|((trial, subject), case)| {
        let Some(outcome) = subject.and_then(|_| outcomes.next()) else { return Effect::Unknown };
        match outcome.symptoms.iter().find(|symptom| symptom.is_like(trial.symptom)) {
            Some(symptom) => {
                Effect::Persists { case: case.clone().map(Box::new), symptom: symptom.clone() }
            }
            // A workaround may be the compiler's refusal of the programs that it gets wrong.
            None if outcome.is_compared() || case.is_none() => Effect::Cured,
            None => Effect::Unknown,
        }
    });
    Ok(effects.collect())
}
