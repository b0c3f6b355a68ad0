//! What is tested, from the command line, a case's header and `phidiff.toml`, in that order.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use phidiff_backends::{Backend, BackendKind, BackendSpec, CommandSpec};
use phidiff_ir::{Feature, Target};
use phidiff_oracle::ExecKind;
use serde::Deserialize;

use crate::finding::Origin;

const FILE_NAME: &str = "phidiff.toml";

/// One source's say in what is tested.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub backend: Option<BackendKind>,
    pub target: Option<Target>,
    /// A file's `target triple`, which counts only where nothing else chooses.
    pub triple: Option<Target>,
    pub llc: Option<PathBuf>,
    pub flags: Vec<String>,
    pub exec: Option<ExecKind>,
    pub plant: Vec<String>,
}

impl Choice {
    fn backend(&self) -> Option<BackendKind> {
        self.backend.or_else(|| BackendKind::implied_by(self.llc.as_deref()))
    }
}

/// The contents of `phidiff.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SettingsFile {
    backend: Option<BackendKind>,
    target: Option<Target>,
    llc: Option<PathBuf>,
    flags: Vec<String>,
    exec: Option<ExecKind>,
    plant: Vec<String>,
    command: Option<CommandSpec>,
    pub without: Vec<Feature>,
    pub seed: Option<u64>,
    pub cases: Option<u64>,
    #[serde(with = "humantime_serde")]
    pub time: Option<Duration>,
    pub jobs: Option<std::num::NonZeroUsize>,
    pub out: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
}

impl SettingsFile {
    /// Reads `path`, or else the current folder's file if there is one.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let path = match path {
            Some(path) => path,
            None if Path::new(FILE_NAME).exists() => Path::new(FILE_NAME),
            None => return Ok(Self::default()),
        };
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        toml::from_str(&text).map_err(|error| {
            let before = &text[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.matches('\n').count();
            anyhow!("{}:{line}: {}", path.display(), error.to_string().trim_end())
        })
    }

    fn choice(&self) -> Choice {
        Choice {
            backend: self.backend,
            target: self.target,
            triple: None,
            llc: self.llc.clone(),
            flags: self.flags.clone(),
            exec: self.exec,
            plant: self.plant.clone(),
        }
    }
}

/// The user's own settings.
#[derive(Debug)]
pub struct Settings {
    pub command_line: Choice,
    pub file: SettingsFile,
}

/// The outcome of all the choices. No flags means the back end's default configurations.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub spec: BackendSpec,
    pub flags: Vec<String>,
}

impl Settings {
    pub fn resolve(&self, header: &Choice) -> Setup {
        let file = self.file.choice();
        let line = &self.command_line;
        // `--llc` alone asks for LLVM, but does not overrule a case that names its back end.
        let kind = line.backend.or(header.backend).or(line.backend()).or(file.backend());
        self.setup(kind.unwrap_or_default(), header)
    }

    /// The setup for a stored case, which fails only where it was found, whatever else is chosen.
    pub fn resolve_as(&self, origin: &Origin, header: &Choice) -> Setup {
        let Setup { spec, flags } = self.setup(origin.backend, header);
        let flags = if header.flags.is_empty() { flags } else { header.flags.clone() };
        Setup { spec: BackendSpec { target: Some(origin.target), ..spec }, flags }
    }

    fn setup(&self, kind: BackendKind, header: &Choice) -> Setup {
        let (line, file) = (&self.command_line, self.file.choice());
        // Flags written for one back end mean nothing to another, and it may lack the target.
        let meant = |choice: &&Choice| choice.backend().is_none_or(|named| named == kind);
        let fitting = |choice: &Choice| {
            choice.target.filter(|target| meant(&choice) || kind.has_target(*target))
        };
        let flags = [header, &file].into_iter().filter(meant).map(|choice| &choice.flags);
        let flags = std::iter::once(&line.flags).chain(flags).find(|flags| !flags.is_empty());
        let spec = BackendSpec {
            kind,
            target: line
                .target
                .or(fitting(header))
                .or(fitting(&file))
                .or(header.triple.filter(|target| kind.has_target(*target))),
            exec: line.exec.or(file.exec).unwrap_or_default(),
            llc: line.llc.clone().or(file.llc.clone()),
            plant: if line.plant.is_empty() { file.plant.clone() } else { line.plant.clone() },
            command: self.file.command.clone(),
        };
        Setup { spec: spec.without_foreign_options(), flags: flags.cloned().unwrap_or_default() }
    }

    /// Whether a stranger's file may name this configuration: it is harmless, or the user wrote it.
    pub fn trust(&self, backend: &dyn Backend, config: &str) -> bool {
        let mut own = self.command_line.flags.iter().chain(&self.file.flags);
        backend.is_harmless(config)
            || own.any(|flags| flags.split_whitespace().eq(config.split_whitespace()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choice(backend: BackendKind, target: Target, flags: &str) -> Choice {
        let (backend, target) = (Some(backend), Some(target));
        Choice { backend, target, flags: vec![flags.into()], ..Choice::default() }
    }

    fn settings(command_line: Choice) -> Settings {
        let file = "backend = 'llvm'\ntarget = 'riscv64'\nflags = ['-O3']";
        Settings { command_line, file: toml::from_str(file).unwrap() }
    }

    #[test]
    fn the_command_line_beats_the_header_which_beats_the_file() {
        let header = choice(BackendKind::Llvm, Target::Aarch64, "-O1");
        let summary = |setup: Setup| (setup.spec.target.unwrap(), setup.flags.concat());
        let plain = settings(Choice::default());
        assert_eq!(summary(plain.resolve(&Choice::default())), (Target::Riscv64, "-O3".into()));
        assert_eq!(summary(plain.resolve(&header)), (Target::Aarch64, "-O1".into()));
        let explicit = settings(choice(BackendKind::Llvm, Target::X86_64, "-O0"));
        assert_eq!(summary(explicit.resolve(&header)), (Target::X86_64, "-O0".into()));
    }

    #[test]
    fn settings_for_another_back_end_are_left_out() {
        let builtin = Choice { backend: Some(BackendKind::Builtin), ..Choice::default() };
        let setup = settings(builtin).resolve(&choice(BackendKind::Llvm, Target::Aarch64, "-O1"));
        assert_eq!(setup, Setup { spec: BackendSpec::default(), flags: Vec::new() });
    }
}
