//! The user's choice of a back end, and the one place that acts on it.

use std::path::{Path, PathBuf};

use phidiff_ir::Target;
use phidiff_machine::ExecKind;
use serde::{Deserialize, Serialize};

use crate::builtin::Builtin;
use crate::command::CommandBackend;
use crate::llvm::Llvm;
use crate::{Backend, BackendError, CommandSpec};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum BackendKind {
    #[default]
    Builtin,
    Llvm,
    Cranelift,
    Command,
}

impl BackendKind {
    /// The back end that the user must mean by naming an `llc`.
    pub fn implied_by(llc: Option<&Path>) -> Option<Self> {
        llc.map(|_| Self::Llvm)
    }

    pub fn default_target(self) -> Target {
        if self == Self::Builtin { Target::X86_32 } else { Target::X86_64 }
    }

    pub fn has_target(self, target: Target) -> bool {
        match self {
            Self::Builtin => target == Target::X86_32,
            Self::Cranelift => !matches!(target, Target::X86_32 | Target::Amdgcn),
            Self::Llvm | Self::Command => true,
        }
    }
}

/// All that it takes to set up a back end, in this process or another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BackendSpec {
    pub kind: BackendKind,
    /// `None` for the back end's own default.
    pub target: Option<Target>,
    /// What will run the code. The processor has instructions that the emulator lacks.
    pub exec: ExecKind,
    /// The `llc` to run, in place of the newest on `PATH`.
    pub llc: Option<PathBuf>,
    /// The names of the faults to plant in the built-in compiler.
    pub plant: Vec<String>,
    pub command: Option<CommandSpec>,
}

impl BackendSpec {
    pub fn chosen_target(&self) -> Target {
        self.target.unwrap_or(self.kind.default_target())
    }

    /// Drops what only other back ends use.
    pub fn without_foreign_options(self) -> Self {
        Self {
            llc: self.llc.filter(|_| self.kind == BackendKind::Llvm),
            plant: if self.kind == BackendKind::Builtin { self.plant } else { Vec::new() },
            command: self.command.filter(|_| self.kind == BackendKind::Command),
            ..self
        }
    }

    /// The command-line words for the choices that a case file cannot make.
    pub fn options(&self) -> Vec<String> {
        let options = [
            ("--llc", self.llc.as_ref().map(|llc| llc.display().to_string())),
            ("--plant", (!self.plant.is_empty()).then(|| self.plant.join(","))),
            ("--exec", (self.exec != ExecKind::default()).then(|| self.exec.to_string())),
        ];
        let given = options.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?]));
        given.flatten().collect()
    }

    /// # Errors
    /// If the compiler is missing, or lacks the target.
    pub fn open(&self) -> Result<Box<dyn Backend>, BackendError> {
        Ok(match self.kind {
            BackendKind::Builtin => Box::new(Builtin::open(self)?),
            BackendKind::Llvm => Box::new(Llvm::open(self)?),
            #[cfg(feature = "cranelift")]
            BackendKind::Cranelift => Box::new(crate::cranelift::Cranelift::open(self)?),
            BackendKind::Command => Box::new(CommandBackend::open(self)?),
            #[cfg(not(feature = "cranelift"))]
            BackendKind::Cranelift => {
                return Err(BackendError("this phidiff was built without Cranelift".to_owned()));
            }
        })
    }
}
