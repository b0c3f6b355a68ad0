//! The user's choice of a back end, a target and an executor.

use phidiff_ir::{Module, Target};
use phidiff_machine::ExecKind;
use serde::{Deserialize, Serialize};

use crate::llvm::LlvmSettings;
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
    /// The flags by which the back end gives the module features that nobody asked for.
    pub fn added_features(&self, module: &Module, config: &str) -> Option<&'static str> {
        let is_llvm = self.kind() == BackendKind::Llvm;
        LlvmSettings::added_features(self.chosen_target(), module, config).filter(|_| is_llvm)
    }

    /// The configuration for this processor, with no features added, unless it names its own. An
    /// empty name leaves the choice to the compiler.
    pub fn config_for(&self, processor: &str, config: &str) -> String {
        if self.kind() != BackendKind::Llvm {
            return config.to_owned();
        }
        LlvmSettings::config_for(self.chosen_target(), processor, config)
    }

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
