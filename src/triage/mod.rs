//! Turns failures into bugs, one for each cause.

mod recognition;
mod traits;

use std::sync::atomic::AtomicBool;

use phidiff_backends::{BackendError, Blame};
use phidiff_ir::{Case, Feature};
use phidiff_oracle::{Aspect, Reference};
pub use recognition::recognise;
use serde::{Deserialize, Serialize};
use traits::Trait;

use crate::reduce::reduce;
use crate::tester::{Failure, Kind, Subject, Symptom, Tester};

/// One cause of failures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bug {
    /// The kind and a hash of the evidence, such as `wrong-code-1a2b3c4d`.
    pub id: String,
    pub kind: Kind,
    /// The pass at fault.
    pub blame: Option<String>,
    /// The feature that a campaign can do without to avoid the bug.
    pub without: Option<Feature>,
    /// What tells this bug's failures from others'.
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    manner: Manner,
    /// Flags that make the failure go away.
    workaround: Option<String>,
    /// What a program needs in order to fail.
    essential: Option<Trait>,
}

/// The part of a symptom that all cases of one bug share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Manner {
    Message {
        kind: Kind,
        pass: Option<String>,
        signature: String,
    },
    /// A wrong value, which may surface as any result, byte, call, fault or endless loop.
    WrongValue,
    Broken(Aspect),
}

impl Symptom {
    fn manner(&self) -> Manner {
        use Aspect::*;
        match self {
            Self::Compiler(failure) => Manner::Message {
                kind: self.kind(),
                pass: failure.pass.clone(),
                signature: failure.signature.clone(),
            },
            Self::Machine(difference) => match difference.aspect {
                Result | Memory | OutsideCall | Fault | Runaway => Manner::WrongValue,
                other => Manner::Broken(other),
            },
        }
    }

    /// Whether one bug could cause both symptoms.
    pub fn is_like(&self, other: &Self) -> bool {
        self.manner() == other.manner()
    }
}

/// A case and the ways in which it fails.
#[derive(Clone)]
pub struct Suspect<'a> {
    pub subject: Subject<'a>,
    pub failures: Vec<Failure>,
}

#[derive(Clone, Copy)]
pub struct Effort<'a> {
    /// Whether the diagnosis holds the reduced case or the original. A bug is always described by
    /// its reduced case, so that its id is the same either way.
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
}

/// Reduces the subject's `failure`, and works out which bug it is.
pub fn diagnose(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    configs: &[String],
    effort: Effort,
) -> Result<Diagnosis, BackendError> {
    let mut case = reduce(tester, subject.reference.case, failure, effort.stop)?;
    state_results(&mut case, tester);
    let reference = Reference::new(&case, tester.target()).ok();
    let reduced = reference.as_ref().map_or(subject, Subject::from);
    let (failures, passing) = try_configs(tester, reduced, failure, configs)?;
    // Only the user's own text may fail, through something that the parser passes over.
    let is_reproduced = failures.first().is_some_and(|first| first.config == failure.config);
    let bug = describe(tester, if is_reproduced { reduced } else { subject }, failure)?;
    if is_reproduced && effort.reduce {
        return Ok(Diagnosis { case, bug, failures, passing });
    }
    let (mut failures, passing) = try_configs(tester, subject, failure, configs)?;
    failures.retain(|other| other.config != failure.config);
    failures.insert(0, failure.clone());
    Ok(Diagnosis { case: subject.reference.case.clone(), bug, failures, passing })
}

/// Writes each call's right result into the case.
fn state_results(case: &mut Case, tester: &Tester) {
    let Ok(reference) = Reference::new(case, tester.target()) else { return };
    let stated = |run: &phidiff_oracle::Run| {
        let result = run.outcome.result().filter(|result| result.is_compared())?;
        Some(result.to_constant(&reference.map))
    };
    let results: Vec<_> =
        reference.runs.iter().map(|run| run.as_ref().ok().and_then(stated)).collect();
    case.calls.iter_mut().zip(results).for_each(|(call, result)| call.expected = result);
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
    let outcomes = tester.test_all(&[subject], &configs)?.concat();
    let mut failures = Failure::all(&configs, &outcomes);
    failures.retain(|other| other.symptom.is_like(&failure.symptom));
    let passing = configs.into_iter().zip(outcomes).filter(|(_, outcome)| outcome.passed());
    Ok((failures, passing.map(|(config, _)| config).collect()))
}

fn describe(tester: &Tester, subject: Subject, failure: &Failure) -> Result<Bug, BackendError> {
    let (kind, case) = (failure.symptom.kind(), subject.reference.case);
    let blame = match &failure.symptom {
        Symptom::Compiler(failure) => {
            failure.pass.clone().map(|pass| Blame { pass, workaround: None, exact: false })
        }
        Symptom::Machine(_) => tester.blame(subject, &failure.config)?,
    };
    let (blame, workaround) =
        blame.map_or((None, None), |blame| (Some(blame.pass), blame.workaround));
    let essential = traits::essential(&case.module);
    let without = traits::avoidable_by(case.features(), essential);
    let has_message = matches!(kind, Kind::Crash | Kind::Verifier);
    let essential = essential.filter(|_| !has_message);
    let evidence = Evidence { manner: failure.symptom.manner(), workaround, essential };
    let facts = serde_json::json!([evidence.manner, blame, evidence.essential]).to_string();
    let id = format!("{kind}-{:08x}", xxhash_rust::xxh3::xxh3_64(facts.as_bytes()) as u32);
    Ok(Bug { id, kind, blame, without, evidence })
}
