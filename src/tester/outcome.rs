//! What testing one case in one configuration can show.

use std::fmt;

use phidiff_backends::{CompileFailure, CompileFailureKind};
use phidiff_machine::{Difference, DifferenceKind, EngineKind};
use serde::{Deserialize, Serialize};

/// The kinds of finding.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    WrongCode,
    Abi,
    Crash,
    Hang,
    Verifier,
}

/// One way in which a compiler failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Symptom {
    Compiler(CompileFailure),
    Machine(Difference),
}

impl Symptom {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Compiler(failure) => match failure.kind {
                CompileFailureKind::Crash => Kind::Crash,
                CompileFailureKind::Hang => Kind::Hang,
                CompileFailureKind::Verifier => Kind::Verifier,
            },
            Self::Machine(difference) => match difference.kind() {
                DifferenceKind::WrongCode => Kind::WrongCode,
                DifferenceKind::Abi => Kind::Abi,
            },
        }
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Compiler(failure) => f.write_str(&failure.signature),
            Self::Machine(difference) => difference.fmt(f),
        }
    }
}

/// A symptom, and the configuration that shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub config: String,
    pub symptom: Symptom,
}

impl Failure {
    /// The failures in one row of [`Tester::test_all`](super::Tester::test_all).
    pub fn all(configs: &[String], outcomes: &[Outcome]) -> Vec<Self> {
        let mut failures = Vec::new();
        for (config, outcome) in configs.iter().zip(outcomes) {
            let symptoms = outcome.symptoms.iter().cloned();
            failures.extend(symptoms.map(|symptom| Self { config: config.clone(), symptom }));
        }
        failures
    }
}

/// How far a case got in one configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestStatus {
    /// The code ran, and was compared with the interpreter.
    Compared,
    /// On a compile-only target, the compiler's verifier judged the code.
    Verified,
    /// The compiler crashed or hung.
    NotCompiled,
    /// The program compiled, but none of its calls is conclusive.
    Inconclusive,
    /// The compiler or the executor does not take the program, for this reason.
    Unsupported(String),
    /// The executor failed, as described. That says nothing of the compiler.
    ExecutorFault(String),
    /// The compiler's output could not be loaded, for this reason.
    Error(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    #[serde(rename = "reach")]
    pub status: TestStatus,
    /// The executor that ran the code, or the last to refuse it. `None` if none was given any.
    pub exec: Option<EngineKind>,
    /// Empty if nothing is wrong. A verifier error and a difference can come together.
    pub symptoms: Vec<Symptom>,
}

impl Outcome {
    pub fn is_compared(&self) -> bool {
        matches!(self.status, TestStatus::Compared | TestStatus::Verified)
    }

    /// Whether the compiler was judged: by its code, its verifier or its crash.
    pub fn is_verdict(&self) -> bool {
        self.is_compared() || !self.symptoms.is_empty()
    }

    /// What kept the code from being compared, unless that was the case itself or a crash.
    pub fn obstacle(&self) -> Option<&str> {
        match &self.status {
            TestStatus::Unsupported(why)
            | TestStatus::ExecutorFault(why)
            | TestStatus::Error(why) => Some(why),
            TestStatus::Compared
            | TestStatus::Verified
            | TestStatus::NotCompiled
            | TestStatus::Inconclusive => None,
        }
    }

    /// Whether one of the symptoms [is like](Symptom::is_like) this one.
    pub fn shows(&self, symptom: &Symptom) -> bool {
        self.symptoms.iter().any(|own| own.is_like(symptom))
    }

    /// Whether the case was compared and nothing was wrong.
    pub fn passed(&self) -> bool {
        self.is_compared() && self.symptoms.is_empty()
    }
}

impl From<TestStatus> for Outcome {
    fn from(status: TestStatus) -> Self {
        Self { status, exec: None, symptoms: Vec::new() }
    }
}
