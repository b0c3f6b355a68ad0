//! Tests failing cases again without some classes of operations, to see whether they still fail.
//!
//! The trials of one configuration are compiled as one batch. A trial that removes nothing tests
//! the case as it is, which is how a workaround is tried.

use phidiff_backends::BackendError;
use phidiff_ir::Case;
use phidiff_oracle::Reference;

use super::op_class::OpClass;
use super::rewrite;
use crate::tester::{Subject, Symptom, Tester};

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
