//! Tells whether a failure is a known bug's, without reducing it.
//!
//! Resemblance is not enough, because a known bug must not hide a new one. The failure must also go
//! away when the bug's workaround is switched on, and when the bug's essential instructions are
//! taken out of the case.

use std::collections::{BTreeMap, BTreeSet};

use phidiff_backends::BackendError;
use phidiff_ir::{Case, Target};
use phidiff_oracle::Reference;

use super::traits::{Place, Trait, constructs};
use super::{Bug, Manner, Suspect};
use crate::reduce::{Draft, Survey, judge};
use crate::tester::{Failure, Subject, Symptom, Tester};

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

impl Bug {
    /// Whether the failure is of this bug's manner, in a case that has what the bug needs.
    pub fn resembles(&self, subject: Subject, failure: &Failure) -> bool {
        let module = &subject.reference.case.module;
        let has = |wanted| constructs(module).iter().any(|construct| construct.has(wanted));
        let (evidence, manner) = (&self.evidence, failure.symptom.manner());
        // A broken convention also shows as a wrong value, when the caller is the program's own.
        (evidence.manner == manner || evidence.is_exact && manner == Manner::WrongValue)
            && evidence.essential.is_none_or(has)
    }
}

/// For each failure of each suspect, the first of the `known` bugs that explains it. Whether a bug
/// explains a failure depends on nothing else in either list.
pub fn recognise(
    tester: &Tester,
    suspects: &[Suspect],
    known: &[Bug],
) -> Result<Vec<Vec<Option<usize>>>, BackendError> {
    let mut explanations: Vec<_> =
        suspects.iter().map(|it| vec![None; it.failures.len()]).collect();
    for (index, bug) in known.iter().enumerate() {
        let (bugs, mut slots, mut hypotheses) = ([bug], Vec::new(), Vec::new());
        for (Suspect { subject, failures }, row) in suspects.iter().zip(&mut explanations) {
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
    let mut holds = vec![true; hypotheses.len()];
    for remedy in [Remedy::Workaround, Remedy::Removal] {
        let open =
            hypotheses.iter().enumerate().filter(|(index, it)| holds[*index] && it.needs(remedy));
        let trials: Vec<_> =
            open.map(|(index, it)| (index, it.trial(remedy, tester.target()))).collect();
        let mut batches = BTreeMap::<&str, Vec<_>>::new();
        for (index, trial) in &trials {
            let Some(trial) = trial else { continue };
            batches
                .entry(&trial.config)
                .or_default()
                .push((*index, trial.reference(tester.target())));
        }
        for (config, batch) in batches {
            let subjects = batch.iter().map(|(index, changed)| {
                changed.as_ref().map_or(hypotheses[*index].subject, Subject::from)
            });
            let subjects: Vec<_> = subjects.collect();
            for ((index, _), outcome) in batch.iter().zip(tester.test(&subjects, config)?) {
                let failure = hypotheses[*index].failure;
                holds[*index] = !outcome.symptoms.iter().any(|it| it.is_like(&failure.symptom));
            }
        }
    }
    Ok(holds)
}

struct Trial {
    config: String,
    /// The case, if it is changed.
    case: Option<Case>,
}

impl Trial {
    fn reference(&self, target: Target) -> Option<Reference<'_>> {
        Reference::new(self.case.as_ref()?, target).ok()
    }
}

impl Hypothesis<'_> {
    /// With one kind of evidence or none, the two remedies are the same or nothing.
    fn needs(&self, remedy: Remedy) -> bool {
        self.bugs.iter().any(|bug| match remedy {
            Remedy::Workaround => bug.evidence.workaround.is_some(),
            Remedy::Removal => bug.evidence.essential.is_some(),
        })
    }

    /// Nothing if the case is no longer defined without the essential instructions.
    fn trial(&self, remedy: Remedy, target: Target) -> Option<Trial> {
        let (mut workarounds, mut removed) = (BTreeSet::new(), Vec::new());
        for evidence in self.bugs.iter().map(|bug| &bug.evidence) {
            match (&evidence.workaround, evidence.essential) {
                (Some(_), Some(essential)) if remedy == Remedy::Removal => removed.push(essential),
                (Some(workaround), _) => _ = workarounds.insert(workaround.as_str()),
                (None, essential) => removed.extend(essential),
            }
        }
        let words: Vec<_> = [self.failure.config.as_str()].into_iter().chain(workarounds).collect();
        let case = if removed.is_empty() { None } else { Some(self.without(&removed, target)?) };
        Some(Trial { config: words.join(" "), case })
    }

    /// The case without the bugs' essential instructions, and its failure, if it still fails.
    pub fn cleared(&self, tester: &Tester) -> Result<Option<(Case, Failure)>, BackendError> {
        let essentials: Vec<_> =
            self.bugs.iter().filter_map(|bug| bug.evidence.essential).collect();
        let case = (!essentials.is_empty()).then(|| self.without(&essentials, tester.target()));
        let Some(case) = case.flatten() else { return Ok(None) };
        let Ok(reference) = Reference::new(&case, tester.target()) else { return Ok(None) };
        let config = self.failure.config.clone();
        let outcomes = tester.test(&[(&reference).into()], &config)?;
        let mut symptoms = outcomes.into_iter().flat_map(|outcome| outcome.symptoms);
        let symptom = symptoms.find(|symptom| symptom.is_like(&self.failure.symptom));
        Ok(symptom.map(|symptom| (case, Failure { config, symptom })))
    }

    /// The failing call alone, with the values of some constructs passed in instead.
    fn without(&self, removed: &[Trait], target: Target) -> Option<Case> {
        let mut case = self.subject.reference.case.clone();
        if let Symptom::Machine(difference) = &self.failure.symptom {
            case.calls = vec![case.calls.get(difference.call)?.clone()];
        }
        let survey = Survey::new(&case, target);
        let mut draft = Draft::new(&survey);
        for construct in constructs(&case.module) {
            if removed.iter().any(|unwanted| construct.has(*unwanted)) {
                take_out(&survey, &mut draft, construct.place)?;
            }
        }
        let changed = draft.finish()?;
        judge(&changed, target, survey.step_limit())?;
        Some(changed)
    }
}

fn take_out(survey: &Survey, draft: &mut Draft, place: Place) -> Option<()> {
    let body = |function| survey.case.module.functions[function].body.as_ref();
    match place {
        Place::Instruction(site) => {
            let (body, result) = (body(site.function)?, draft.inst(site).result);
            draft.stand_in(
                site,
                result.map(|result| survey.constant_for(site.function, body, result)),
            );
        }
        Place::Phi(function, result) => {
            let argument =
                draft.opaque(function, survey.constant_for(function, body(function)?, result));
            draft.replace(function, result, argument);
        }
        Place::Terminator(function, block) => {
            let targets = draft.terminator(function, block).targets();
            let taken = (0..targets.len()).rfind(|at| survey.ran_edge(function, block, *at));
            *draft.terminator(function, block) =
                phidiff_ir::Terminator::Jump(targets[taken.unwrap_or(0)]);
        }
    }
    Some(())
}
