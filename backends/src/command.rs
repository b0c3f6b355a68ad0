//! Any program that turns a `.ll` file into an ELF object.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use phidiff_ir::{Feature, FeatureSet, NEWEST_LLVM, OLDEST_LLVM, Target};
use phidiff_machine::ExecKind;
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use crate::adapter::{Adapter, Profile};
use crate::convention::{self, AbiOptions, OptionSyntax};
use crate::external::{self, ExternalCompiler, InputSize, RunHistory};
use crate::subprocess::{self, FinishedRun};
use crate::{Backend, BackendError, CompileFailureKind, Compiled, Incident, Program};

const INPUT: &str = "{input}";
const OUTPUT: &str = "{output}";
const FLAGS: &str = "{flags}";

/// The `[command]` table of `phidiff.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CommandSpec {
    /// The program and its arguments. Without `{input}` it reads standard input, and without
    /// `{output}` it writes standard output. `{flags}` becomes the configuration's words.
    pub args: Vec<String>,
    /// What the compiler supports.
    pub features: Vec<Features>,
    /// The major version of LLVM whose text it reads.
    pub llvm_version: Option<u32>,
    /// How many programs to put in one file. Each then needs sections of its own.
    pub batch: Option<std::num::NonZeroUsize>,
    /// The seconds after which it hangs, for each thousand instructions.
    pub timeout: Option<std::num::NonZeroU16>,
}

/// The name of a feature, or `all`, or `pnacl` for the built-in compiler's language.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Features(String, FeatureSet);

impl TryFrom<String> for Features {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let features = match (name.as_str(), name.parse::<Feature>()) {
            ("all", _) => FeatureSet::all(),
            ("pnacl", _) => Feature::PNACL,
            (_, Ok(feature)) => feature.into(),
            _ => {
                return Err(format!("there is no feature `{name}`; `phidiff features` lists them"));
            }
        };
        Ok(Self(name, features))
    }
}

impl From<Features> for String {
    fn from(features: Features) -> Self {
        features.0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommandSettings {
    /// Only opening needs it: a case that names this back end can be interpreted without.
    pub command: Option<CommandSpec>,
}

impl Adapter for CommandSettings {
    const PROFILE: Profile = Profile { has_fixed_target: true, ..Profile::ANY_TARGET };

    fn open(&self, target: Target, _: ExecKind) -> Result<Box<dyn Backend>, BackendError> {
        let refuse = |why: &str| BackendError(format!("the command back end {why}"));
        let command = self.command.clone();
        let command = command.ok_or_else(|| refuse("needs a [command] table in phidiff.toml"))?;
        let name = command.args.first().ok_or_else(|| refuse("needs a program in `args`"))?;
        let program =
            which::which(name).map_err(|_| refuse(&format!("cannot find the program {name}")))?;
        let dialect = command.llvm_version.unwrap_or(NEWEST_LLVM);
        if !(OLDEST_LLVM..=NEWEST_LLVM).contains(&dialect) {
            return Err(refuse(&format!(
                "takes an `llvm-version` from {OLDEST_LLVM} to {NEWEST_LLVM}"
            )));
        }
        let (working, history) = Default::default();
        let mut backend = CommandBackend {
            spec: command,
            program,
            target,
            dialect,
            knows_layout: true,
            working,
            history,
        };
        if backend.spec.llvm_version.is_none()
            && backend.features().contains(Feature::I128)
            && external::layout_varies(target)
        {
            match external::probe_layout(&CommandInvocation { backend: &backend, config: "" }) {
                Some(version) => backend.dialect = version,
                None => backend.knows_layout = false,
            }
        }
        Ok(Box::new(backend))
    }

    fn canonical(&self) -> Self {
        let mut command = self.command.clone();
        if let Some(command) = &mut command {
            command.args.iter_mut().take(1).for_each(String::clear);
            command.features.clear();
        }
        Self { command }
    }
}

struct CommandBackend {
    spec: CommandSpec,
    program: PathBuf,
    target: Target,
    dialect: u32,
    /// Whether its data layout is known to be that of `dialect`.
    knows_layout: bool,
    /// The configurations in which the program has compiled an empty file.
    working: Mutex<Vec<String>>,
    history: RunHistory,
}

impl CommandBackend {
    fn mentions(&self, placeholder: &str) -> bool {
        self.spec.args.iter().any(|arg| arg.contains(placeholder))
    }

    /// What the command line says of the calling convention. An argument may be a shell's script.
    fn options(&self, config: &str) -> AbiOptions {
        let line = self.spec.args.join(" ").replace(FLAGS, config);
        let words = convention::join_values(line.split_whitespace());
        let runs = |program: &str| {
            let mut names = line.split_whitespace().filter_map(|word| word.rsplit('/').next());
            names.any(|name| name.split('-').next() == Some(program))
        };
        let syntax = if runs("llc") || line.contains("-mtriple") {
            OptionSyntax::Llc
        } else if runs("clang") {
            OptionSyntax::Clang
        } else {
            OptionSyntax::Other
        };
        AbiOptions::read(self.target, syntax, self.dialect, &words)
    }
}

impl Backend for CommandBackend {
    fn describe(&self) -> String {
        self.spec.args[0].clone()
    }

    fn target(&self) -> Target {
        self.target
    }

    fn llvm_version(&self) -> Option<u32> {
        Some(self.dialect)
    }

    fn features(&self) -> FeatureSet {
        let declared = self.spec.features.iter().flat_map(|features| features.1);
        let fits = |feature: &Feature| *feature != Feature::Kernels || !self.target.runs();
        declared.filter(fits).filter(|feature| feature.llvm_version() <= self.dialect).collect()
    }

    fn unjudged_features(&self, config: &str) -> FeatureSet {
        self.options(config).unjudged_features()
    }

    fn default_configs(&self) -> Vec<String> {
        vec![String::new()]
    }

    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError> {
        if !config.is_empty() && !self.mentions(FLAGS) {
            return Err(BackendError(format!(
                "the command's `args` have no {FLAGS} for '{config}'"
            )));
        }
        let invocation = CommandInvocation { backend: self, config };
        let mut working = self.working.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if !working.iter().any(|known| known == config) {
            external::ensure_works(&invocation)?;
            working.push(config.to_owned());
        }
        drop(working);
        let features = self.features();
        // Only a command that is set up for batches keeps their programs apart.
        let mut results = Vec::new();
        for batch in programs.chunks(self.batch_size()) {
            results.extend(external::compile_for_harness(&invocation, batch, features)?);
        }
        for (result, program) in results.iter_mut().zip(programs).filter(|_| !self.knows_layout) {
            if matches!(result, Compiled::Code { .. })
                && convention::depends_on_layout(program.module, self.target)
            {
                let reason = "the command's layout of i128 is unknown; state its `llvm-version`";
                *result = Compiled::Unsupported(reason.to_owned());
            }
        }
        Ok(results)
    }

    fn batch_size(&self) -> usize {
        self.spec.batch.map_or(1, usize::from)
    }

    fn runs_in_process(&self) -> bool {
        false
    }

    fn confirms_hang(&self, program: Program, config: &str) -> Result<bool, BackendError> {
        Ok(external::has_failed(&self.compile(&[program], config)?[0], CompileFailureKind::Hang))
    }

    fn is_intermittent(&self, program: Program, config: &str) -> bool {
        external::is_intermittent(&CommandInvocation { backend: self, config }, program.module)
    }

    fn expect_hang(&self, pass: Option<&str>) {
        self.history.confirm_hang(pass);
    }

    fn take_incidents(&self) -> Vec<Incident> {
        self.history.take_incidents()
    }

    fn files(&self) -> Vec<PathBuf> {
        let scripts = self.spec.args[1..].iter().map(PathBuf::from).filter(|path| path.is_file());
        external::with_libraries(&self.program).into_iter().chain(scripts).collect()
    }
}

struct CommandInvocation<'a> {
    backend: &'a CommandBackend,
    config: &'a str,
}

impl CommandInvocation<'_> {
    fn run_in_scratch(&self, text: &str, size: InputSize) -> std::io::Result<FinishedRun> {
        let Self { backend, config } = self;
        let scratch = tempfile::TempDir::with_prefix(scratch_prefix(rustix::process::getpgrp()))?;
        let (input, output) = (scratch.path().join("case.ll"), scratch.path().join("case.o"));
        fs::write(&input, text)?;
        let mut command = Command::new(&backend.program);
        for arg in &backend.spec.args[1..] {
            if arg == FLAGS {
                command.args(config.split_whitespace());
            } else {
                let arg = arg.replace(INPUT, &input.to_string_lossy());
                command.arg(arg.replace(OUTPUT, &output.to_string_lossy()).replace(FLAGS, config));
            }
        }
        let seconds = backend.spec.timeout.map_or(10, |seconds| seconds.get().into());
        let limit = Duration::from_secs(seconds * (1 + size.instructions as u64 / 1000));
        let mut finished =
            subprocess::run(command.env("TMPDIR", scratch.path()), text.as_bytes(), limit.into())?;
        if backend.mentions(OUTPUT) {
            // A missing object is an empty one, which the reader of ELF refuses.
            finished.output = fs::read(&output).unwrap_or_default();
        }
        Ok(finished)
    }
}

impl ExternalCompiler for CommandInvocation<'_> {
    fn target(&self) -> Target {
        self.backend.target
    }

    fn command_line(&self) -> String {
        self.backend.spec.args.join(" ").replace(FLAGS, self.config)
    }

    fn config(&self) -> &str {
        self.config
    }

    fn options(&self) -> AbiOptions {
        self.backend.options(self.config)
    }

    fn history(&self) -> &RunHistory {
        &self.backend.history
    }

    fn dialect(&self) -> u32 {
        self.backend.dialect
    }

    fn run(&self, text: &str, size: InputSize) -> Result<FinishedRun, BackendError> {
        let cannot =
            |error| BackendError(format!("cannot run {}: {error}", self.backend.describe()));
        self.run_in_scratch(text, size).map_err(cannot)
    }
}

fn scratch_prefix(group: Pid) -> String {
    format!("phidiff-{}-", group.as_raw_pid())
}

/// Removes the temporary folders of a process group that was killed.
pub fn remove_scratch(group: Pid) {
    let prefix = scratch_prefix(group);
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
