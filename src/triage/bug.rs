//! What is remembered of a bug, and how that is found from its reduced case.
//!
//! # Vocabulary
//!
//! - The *failure class* is the part of a symptom that all cases of a bug share: a compiler's
//!   message, a rule of the calling convention, or just "a wrong value".
//! - The *blame* is the part of the compiler that the back end finds at fault. Its *scope* is a
//!   *rule* that one of the compiler's checkers names, a single *pass*, or a whole *stage* such as
//!   GlobalISel.
//! - The *workaround* is the flags that avoid the blamed part.
//! - The *trigger* is the most unusual class of operations whose removal makes the failure go away.
//!
//! # Rule
//!
//! The id is a hash of the failure class, the blame, and as much of the reduced case as is needed
//! to tell this bug from others. The less the first two say, the more of the case is used:
//!
//! | what is known | what the case adds |
//! |---|---|
//! | a broken rule, a crash, a verifier error or a lost register | nothing |
//! | a pass | the trigger's family, if that is rare |
//! | a stage, or no blame | the verifier's message, or else the trigger with its types |
//!
//! Baselines store ids and evidence. So the serialised names of all that is hashed must not change.
//!
//! # Limits
//!
//! Two bugs with the same blame and trigger get one id. One bug gets several if it shows in several
//! failure classes, or if only a stage is blamed and its reduced cases have different triggers.

use phidiff_backends::{BackendError, Blame, BlameScope};
use phidiff_ir::{Case, Feature};
use phidiff_machine::Aspect;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::op_class::{self, OpClass, OpFamily};
use super::trial::{Effect, Trial, run_trials};
use crate::tester::{Failure, FailureClass, Kind, Subject, Symptom, Tester};

/// How many of a reduced case's operation classes, from the most unusual on, are tried as its
/// trigger.
const MAX_TRIALS: usize = 8;
/// Fewer for a hang, where each that is no trigger costs a wait.
const MAX_HANG_TRIALS: usize = 3;
/// A feature avoids a bug if no more than one hit in this many does without it.
const HITS_PER_MISS: u64 = 10;

/// One cause of failures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bug {
    /// The kind and a hash of the blame and the evidence, such as `wrong-code-1a2b3c4d`.
    pub id: String,
    pub kind: Kind,
    /// The pass at fault.
    pub blame: Option<String>,
    /// The feature that a campaign can do without to avoid the bug.
    pub without: Option<Feature>,
    pub evidence: Evidence,
    /// The features of the reduced case, the likeliest cause first, each with the number of later
    /// hits that did without it.
    #[serde(rename = "suspects")]
    features: Vec<(Feature, u64)>,
}

/// What tells a bug's failures from those of others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    #[serde(rename = "manner")]
    failure_class: FailureClass,
    /// The preserved register that is lost, where nothing says why.
    register: Option<String>,
    /// How much the failure class and the workaround say without the shape of the case.
    pub(super) scope: BlameScope,
    /// Flags that make the failure go away.
    pub(super) workaround: Option<String>,
    /// The class of operations without which the failure goes away.
    #[serde(rename = "essential")]
    pub(super) trigger: Option<OpClass>,
    /// What the compiler's verifier says of the wrong code. That names a cause which may surface in
    /// any construct, so it identifies the bug in place of the trigger.
    #[serde(rename = "complaint", default, skip_serializing_if = "Option::is_none")]
    verifier_error: Option<String>,
}

impl Symptom {
    fn lost_register(&self) -> Option<&String> {
        match self {
            Self::Machine(it) if it.aspect == Aspect::PreservedRegister => Some(&it.place),
            _ => None,
        }
    }
}

impl Bug {
    fn new(kind: Kind, blame: Option<String>, features: &[Feature], evidence: Evidence) -> Self {
        let Evidence { failure_class, register, trigger, verifier_error, .. } = &evidence;
        let cause = verifier_error.as_ref().map_or(json!(trigger), |message| json!(message));
        let facts = json!([failure_class, register, blame, cause]).to_string();
        let id = format!("{kind}-{:08x}", xxhash_rust::xxh3::xxh3_64(facts.as_bytes()) as u32);
        let without = features.first().copied();
        let features = features.iter().map(|feature| (*feature, 0)).collect();
        Self { id, kind, blame, without, evidence, features }
    }

    /// Corrects `without` by a case that is the bug's hit number `hits`. Reduction leaves some
    /// features by chance, and only the true cause is in nearly every hit.
    pub fn learn_from(&mut self, case: &Case, hits: u64) {
        let used = case.features();
        self.features.iter_mut().for_each(|(it, misses)| *misses += u64::from(!used.contains(*it)));
        let best = self.features.iter().min_by_key(|(_, misses)| *misses);
        self.without = best.filter(|(_, misses)| misses * HITS_PER_MISS <= hits).map(|(it, _)| *it);
    }

    /// The bug that stands for every failure like this one.
    pub(super) fn of_symptom(symptom: &Symptom) -> Self {
        let blame = match symptom {
            Symptom::Compiler(failure) => failure.pass.clone(),
            Symptom::Machine(_) => None,
        };
        let (failure_class, register) = (symptom.failure_class(), symptom.lost_register().cloned());
        let evidence = Evidence {
            failure_class,
            register,
            scope: BlameScope::Pass,
            workaround: None,
            trigger: None,
            verifier_error: None,
        };
        Self::new(symptom.kind(), blame, &[], evidence)
    }

    /// The bug of a reduced case.
    pub(super) fn describe(
        tester: &Tester,
        subject: Subject,
        failure: &Failure,
    ) -> Result<Self, BackendError> {
        let Self { kind, blame: pass, mut evidence, .. } = Self::of_symptom(&failure.symptom);
        let needed = needed_classes(tester, subject, failure)?;
        let features = op_class::likely_features(subject.reference.case.features(), &needed);
        let blame = match failure.symptom {
            Symptom::Machine(_) => tester.blame(subject, &failure.config)?,
            Symptom::Compiler(_) => None,
        };
        let is_rule = blame.as_ref().is_some_and(|blame| blame.scope == BlameScope::Rule);
        // A message says enough. So does a register, and whether one is used is largely chance.
        if !is_rule && (matches!(kind, Kind::Crash | Kind::Verifier) || evidence.register.is_some())
        {
            return Ok(Self::new(kind, pass, &features, evidence));
        }
        evidence.register = None;
        evidence.scope = match &blame {
            Some(Blame {
                workaround: Some(_),
                scope: scope @ (BlameScope::Rule | BlameScope::Pass),
                ..
            }) => *scope,
            _ if matches!(evidence.failure_class, FailureClass::Broken(_)) => BlameScope::Pass,
            _ => BlameScope::Stage,
        };
        evidence.trigger = needed.first().copied().and_then(|first| match evidence.scope {
            BlameScope::Rule => None,
            // Any instruction may become a call, so none says more about a broken convention.
            BlameScope::Pass
                if kind == Kind::Abi && evidence.failure_class != FailureClass::WrongValue =>
            {
                None
            }
            BlameScope::Pass => first.family.is_rare().then_some(OpClass { class: None, ..first }),
            BlameScope::Stage => Some(first),
        });
        if evidence.scope == BlameScope::Stage && kind != Kind::Hang {
            evidence.verifier_error = verifier_error(tester, subject, &failure.config)?;
        }
        let (pass, workaround) =
            blame.map_or((pass, None), |blame| (Some(blame.pass), blame.workaround));
        Ok(Self::new(kind, pass, &features, Evidence { workaround, ..evidence }))
    }

    /// Whether a bug that was read from a stranger's file asks for no unknown flags.
    pub fn is_harmless(&self, tester: &Tester) -> bool {
        self.evidence.workaround.as_ref().is_none_or(|flags| tester.backend().is_harmless(flags))
    }

    /// The flags under which the compiler refuses just this bug's programs.
    pub(super) fn refusal(&self) -> Option<&str> {
        self.evidence.workaround.as_deref().filter(|_| self.evidence.scope == BlameScope::Rule)
    }

    /// Whether this bug could show as `symptom`, in some case.
    pub fn could_cause(&self, symptom: &Symptom) -> bool {
        let (evidence, failure_class) = (&self.evidence, symptom.failure_class());
        // A broken convention shows as a wrong value if the caller is the program's own.
        let is_consequence = evidence.scope == BlameScope::Rule
            && matches!(symptom, Symptom::Machine(_))
            && [&failure_class, &evidence.failure_class].contains(&&FailureClass::WrongValue);
        evidence.failure_class == failure_class || is_consequence
    }

    /// Whether the failure is of this bug's class, in a case that has what the bug needs.
    pub fn resembles(&self, subject: Subject, failure: &Failure) -> bool {
        let evidence = &self.evidence;
        let has = |wanted| op_class::occurs(&subject.reference.case.module, wanted);
        self.could_cause(&failure.symptom)
            && evidence.register.as_ref().is_none_or(|lost| Some(lost) == failure.symptom.lost_register())
            // A whole stage with no construct to look for would explain nearly anything.
            && evidence.trigger.map_or(evidence.scope != BlameScope::Stage, has)
    }
}

fn verifier_error(
    tester: &Tester,
    subject: Subject,
    config: &str,
) -> Result<Option<String>, BackendError> {
    let outcomes = tester.test(&[subject], config)?;
    let mut symptoms = outcomes.iter().flat_map(|outcome| &outcome.symptoms);
    Ok(symptoms.find(|symptom| symptom.kind() == Kind::Verifier).map(Symptom::to_string))
}

/// The operation classes that the failure cannot do without, the most unusual first.
fn needed_classes(
    tester: &Tester,
    subject: Subject,
    failure: &Failure,
) -> Result<Vec<OpClass>, BackendError> {
    let mut classes = op_class::ranked(&subject.reference.case.module);
    let is_hang = failure.symptom.kind() == Kind::Hang;
    classes.truncate(if is_hang { MAX_HANG_TRIALS } else { MAX_TRIALS });
    let trial = |it: &OpClass| Trial { subject, symptom: &failure.symptom, removed: vec![*it] };
    let trials: Vec<_> = classes.iter().map(trial).collect();
    let mut effects = run_trials(tester, &trials, &failure.config)?.into_iter();
    classes.retain(|it| match effects.next() {
        Some(Effect::Persists { .. }) => false,
        // Nearly every case names a global, so that is a cause only on proof.
        Some(Effect::Unknown) => it.family != OpFamily::GlobalAddress,
        _ => true,
    });
    Ok(classes)
}
