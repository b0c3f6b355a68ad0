//! The user's choice of a back end, and the one place that acts on it.

use std::path::PathBuf;

use phidiff_ir::{FeatureSet, Target};
use phidiff_oracle::ExecKind;
use serde::{Deserialize, Serialize};

use crate::{Backend, BackendError};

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

/// The `[command]` table of `phidiff.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CommandSpec {
    /// The program and its arguments, with placeholders.
    pub args: Vec<String>,
    /// What the compiler supports.
    pub features: FeatureSet,
}

impl BackendSpec {
    /// # Errors
    /// If the compiler is missing, or lacks the target.
    pub fn open(&self) -> Result<Box<dyn Backend>, BackendError> {
        Err(BackendError(format!("this build of phidiff has no {} back end", self.kind)))
    }
}
