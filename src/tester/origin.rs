//! Names a compiler in findings and records.

use phidiff_backends::BackendKind;
use phidiff_ir::Target;
use serde::{Deserialize, Serialize};

use super::Tester;

/// The compiler that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub backend: BackendKind,
    /// Its name and version.
    pub compiler: String,
    pub target: Target,
    /// The options that `check` needs besides a case's header, such as `--exec`.
    pub options: Vec<String>,
}

impl Origin {
    pub fn of(tester: &Tester) -> Self {
        Self {
            backend: tester.spec().kind(),
            compiler: tester.backend().describe(),
            target: tester.target(),
            options: tester.spec().arguments(),
        }
    }

    /// Whether the other is the same back end for the same target, perhaps of another version.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.backend, self.target) == (other.backend, other.target)
    }
}
