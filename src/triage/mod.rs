//! Turns failures into bugs, one for each cause.

mod recognition;
mod traits;

use std::sync::atomic::AtomicBool;

use phidiff_backends::{BackendError, Blame};
use phidiff_ir::{Case, Feature};
use phidiff_oracle::{Aspect, Reference};
use recognition::Hypothesis;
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
    /// Whether those flags affect this bug's programs and no others.
    is_exact: bool,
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
}

/// Works out which bug is behind a failure that none of the `known` bugs explains alone. Only
/// those of them that [resemble](Bug::resembles) the failure make a difference.
pub fn diagnose(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    configs: &[String],
    known: &[Bug],
    effort: Effort,
) -> Result<Diagnosis, BackendError> {
    let bugs: Vec<_> = known.iter().filter(|bug| bug.resembles(subject, failure)).collect();
    let together = Hypothesis { subject, failure, bugs: &bugs };
    if bugs.len() > 1 && recognition::test(tester, &[together])? == [true] {
        let (case, failures) = (subject.reference.case.clone(), vec![failure.clone()]);
        return Ok(Diagnosis { case, bug: bugs[0].clone(), failures, passing: Vec::new() });
    }
    if !effort.reduce {
        return unreduced(tester, subject, failure, configs, Bug::new(failure, None, None));
    }
    // With the known bugs' instructions gone, reduction cannot drift to one of them.
    let cleared = together.cleared(tester)?;
    let (start, cleared_failure) = match &cleared {
        Some((case, failure)) => (case, failure),
        None => (subject.reference.case, failure),
    };
    let mut case = reduce(tester, start, cleared_failure, effort.stop)?;
    state_results(&mut case, tester);
    if let Ok(reference) = Reference::new(&case, tester.target()) {
        let (failures, passing) = try_configs(tester, (&reference).into(), failure, configs)?;
        if failures.first().is_some_and(|first| first.config == failure.config) {
            let bug = describe(tester, (&reference).into(), failure)?;
            return Ok(Diagnosis { case, bug, failures, passing });
        }
    }
    // Only the user's own text fails, through something that the parser passes over.
    unreduced(tester, subject, failure, configs, describe(tester, subject, failure)?)
}

fn unreduced(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
    configs: &[String],
    bug: Bug,
) -> Result<Diagnosis, BackendError> {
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
    let blame = match failure.symptom {
        Symptom::Compiler(_) => None,
        Symptom::Machine(_) => tester.blame(subject, &failure.config)?,
    };
    Ok(Bug::new(failure, blame, Some(subject.reference.case)))
}

impl Bug {
    /// Without a reduced case, only the manner tells one bug from another.
    fn new(failure: &Failure, blame: Option<Blame>, reduced: Option<&Case>) -> Self {
        let (kind, manner) = (failure.symptom.kind(), failure.symptom.manner());
        let is_exact = blame.as_ref().is_some_and(|blame| blame.exact);
        let (blame, workaround) = match (&failure.symptom, blame) {
            (Symptom::Compiler(failure), _) => (failure.pass.clone(), None),
            (_, Some(Blame { pass, workaround, .. })) => (Some(pass), workaround),
            (_, None) => (None, None),
        };
        let essential = reduced.and_then(|case| traits::essential(&case.module));
        let without = reduced.and_then(|case| traits::avoidable_by(case.features(), essential));
        let speaks_for_itself = is_exact || matches!(kind, Kind::Crash | Kind::Verifier);
        let essential = essential.filter(|_| !speaks_for_itself);
        let facts = serde_json::json!([manner, blame, essential]).to_string();
        let id = format!("{kind}-{:08x}", xxhash_rust::xxh3::xxh3_64(facts.as_bytes()) as u32);
        let evidence = Evidence { manner, workaround, is_exact, essential };
        Self { id, kind, blame, without, evidence }
    }
}
