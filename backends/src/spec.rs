//! The user's choice of a back end, a target and an executor.

use phidiff_ir::Target;
use phidiff_machine::ExecKind;
use serde::{Deserialize, Serialize};

use crate::{Backend, BackendError, BackendKind, BackendOptions, BackendSettings};

/// All that it takes to set up a back end, in this process or another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredSpec", into = "StoredSpec")]
pub struct BackendSpec {
    pub backend: BackendSettings,
    /// `None` for the back end's own default.
    pub target: Option<Target>,
    /// What will run the code. The processor has instructions that the emulator lacks.
    pub exec: ExecKind,
}

impl BackendSpec {
    pub fn kind(&self) -> BackendKind {
        self.backend.kind()
    }

    pub fn chosen_target(&self) -> Target {
        self.target.unwrap_or(self.kind().profile().default_target)
    }

    /// The command-line words for the choices that a case file cannot make.
    pub fn arguments(&self) -> Vec<String> {
        let mut words = self.backend.arguments();
        if self.exec != ExecKind::default() {
            words.extend(["--exec".to_owned(), self.exec.to_string()]);
        }
        words
    }

    /// # Errors
    /// If the compiler is missing, or lacks the target.
    pub fn open(&self) -> Result<Box<dyn Backend>, BackendError> {
        self.backend.open(self.chosen_target(), self.exec)
    }
}

/// A spec as campaign files hold it. A key that an older file lacks has its default.
#[derive(Serialize, Deserialize)]
struct StoredSpec {
    kind: BackendKind,
    target: Option<Target>,
    exec: ExecKind,
    #[serde(flatten)]
    options: BackendOptions,
}

impl From<StoredSpec> for BackendSpec {
    fn from(StoredSpec { kind, target, exec, options }: StoredSpec) -> Self {
        Self { backend: options.select(kind), target, exec }
    }
}

impl From<BackendSpec> for StoredSpec {
    fn from(BackendSpec { backend, target, exec }: BackendSpec) -> Self {
        Self { kind: backend.kind(), target, exec, options: backend.into_options() }
    }
}
