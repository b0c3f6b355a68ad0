//! Tells whether two symptoms could have one cause: they can if their *failure class* is the same.
//!
//! Reduction keeps an edit only if the class stays, and triage starts a bug's id from it. So its
//! serialised names must not change.

use phidiff_machine::Aspect;
use serde::{Deserialize, Serialize};

use super::{Kind, Symptom};

/// The part of a symptom that all cases of one bug share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FailureClass {
    Message {
        kind: Kind,
        pass: Option<String>,
        signature: String,
    },
    /// A wrong value, which may surface as any result, byte, argument, fault or endless loop.
    WrongValue,
    Broken(Aspect),
}

impl Symptom {
    pub(crate) fn failure_class(&self) -> FailureClass {
        use Aspect::*;
        match self {
            Self::Compiler(failure) => FailureClass::Message {
                kind: self.kind(),
                pass: failure.pass.clone(),
                signature: failure.signature.clone(),
            },
            Self::Machine(difference) => match difference.aspect {
                Result | Memory | MemoryAtCall | OutsideCall | Fault | Runaway | Extension => {
                    FailureClass::WrongValue
                }
                other => FailureClass::Broken(other),
            },
        }
    }

    /// Whether one bug could cause both symptoms.
    pub fn is_like(&self, other: &Self) -> bool {
        self.failure_class() == other.failure_class()
    }
}
