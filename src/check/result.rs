//! What `check` says of one function on one target.

use std::fmt;
use std::path::PathBuf;

use phidiff_backends::BackendKind;
use phidiff_ir::Target;
use phidiff_machine::EngineKind;
use serde::Serialize;

use crate::console::{config_list, count};
use crate::input::{self, CaseFile};
use crate::tester::Matrix;

#[derive(Debug, Serialize)]
pub struct FunctionResult {
    #[serde(serialize_with = "input::serialize_path")]
    pub file: PathBuf,
    pub line: usize,
    pub function: String,
    pub status: FunctionStatus,
    pub failed: bool,
    /// Why it was not compared, or what limits the comparison.
    pub reason: Option<String>,
    /// `None` if the file is for no target that can be tested.
    #[serde(flatten)]
    pub compiler: Option<Compiler>,
    /// The flags by which some configurations got the target's default features.
    pub added_features: Option<&'static str>,
    /// The executors that ran its code.
    pub exec: Vec<EngineKind>,
    /// What the file or the user asked for, and did not get.
    pub notes: Vec<String>,
    /// The attributes and metadata that the compiler did not see.
    pub erased: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FunctionStatus {
    /// The compiler was judged on it: by its code, its verifier or its crash.
    Compared,
    Inconclusive,
    Unsupported,
}

/// What a function was given to.
#[derive(Debug, Serialize)]
pub struct Compiler {
    backend: BackendKind,
    /// Its name and version.
    compiler: String,
    target: Target,
    configs: Vec<String>,
    #[serde(skip)]
    has_default_configs: bool,
}

impl Compiler {
    pub(super) fn of(matrix: &Matrix) -> Self {
        Self {
            backend: matrix.tester.spec().kind(),
            compiler: matrix.tester.backend().describe(),
            target: matrix.tester.target(),
            configs: matrix.configs.clone(),
            has_default_configs: !matrix.has_named_configs,
        }
    }
}

impl FunctionResult {
    pub(super) fn unsupported(
        file: &CaseFile,
        function: String,
        line: usize,
        reason: String,
    ) -> Self {
        Self {
            file: file.path.clone(),
            line,
            function,
            status: FunctionStatus::Unsupported,
            failed: false,
            reason: Some(reason),
            compiler: None,
            added_features: None,
            exec: Vec::new(),
            notes: Vec::new(),
            erased: Vec::new(),
        }
    }

    /// "llvm (LLVM 22.1.0), aarch64, '-O2', unicorn".
    pub fn setup(&self) -> Option<String> {
        let Compiler { backend, compiler, target, configs, has_default_configs } =
            self.compiler.as_ref()?;
        let configs = match has_default_configs {
            true => count(configs.len(), "default configuration"),
            false => config_list(configs),
        };
        let exec: Vec<_> = self.exec.iter().map(ToString::to_string).collect();
        let exec = if exec.is_empty() { "not run".to_owned() } else { exec.join(" and ") };
        let added = self.added_features.map_or(String::new(), |flags| format!(" (adding {flags})"));
        Some(format!("{backend} ({compiler}), {target}, {configs}{added}, {exec}"))
    }
}

impl fmt::Display for FunctionResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: @{}: {}", self.file.display(), self.line, self.function, self.status)?;
        if self.failed {
            f.write_str(", and FAILS")?;
        }
        let mut remarks: Vec<_> = self.reason.iter().chain(&self.notes).cloned().collect();
        if !self.erased.is_empty() {
            remarks.push(format!("erased: {}", self.erased.join(", ")));
        }
        if !remarks.is_empty() {
            write!(f, ": {}", remarks.join("; "))?;
        }
        self.setup().iter().try_for_each(|setup| write!(f, " [{setup}]"))
    }
}
