//! What is tested, from the command line, a case's header and `phidiff.toml`, in that order.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use phidiff_backends::{Backend, BackendKind, BackendOptions, BackendSpec};
use phidiff_ir::{Feature, Target, take_triple};
use phidiff_machine::ExecKind;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use crate::input::{CaseFile, InputError};
use crate::setup::processor::{self, NamedTarget, Processor};

const FILE_NAME: &str = "phidiff.toml";

/// One source's say in what is tested.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub backend: Option<BackendKind>,
    pub target: Option<NamedTarget>,
    pub flags: Vec<String>,
    pub exec: Option<ExecKind>,
    pub options: BackendOptions,
}

impl Choice {
    /// What the file's header asks for.
    pub fn of_header(file: &CaseFile) -> Result<Self, InputError> {
        let header = &file.parsed.header;
        let backend = header.backend.as_ref().map(|name| {
            let message = format!("unknown back end: use {}", BackendKind::listed());
            name.value.parse().map_err(|_| file.error_at(&name.span, &message))
        });
        Ok(Self {
            backend: backend.transpose()?,
            target: header.target.as_ref().map(|line| NamedTarget {
                target: line.value,
                processor: processor::named_by(&file.text[line.span.clone()]),
            }),
            flags: header.flags.iter().map(|flags| flags.value.clone()).collect(),
            ..Self::default()
        })
    }

    pub fn target(&self) -> Option<Target> {
        self.target.map(|named| named.target)
    }

    fn backend(&self) -> Option<BackendKind> {
        self.backend.or_else(|| self.options.implied_backend())
    }

    /// Flags written for one back end mean nothing to another.
    pub fn is_for(&self, kind: BackendKind) -> bool {
        self.backend().is_none_or(|named| named == kind)
    }

    /// The target, unless it was named for another back end and this one lacks it.
    fn target_for(&self, kind: BackendKind) -> Option<Target> {
        self.target().filter(|target| self.is_for(kind) || kind.has_target(*target))
    }

    /// The same choice, with `-mtriple` and `-march` taken out of the flags and made the
    /// target, so that the code is run as what it was compiled for.
    pub fn for_backend(mut self, kind: BackendKind) -> Result<Self> {
        if !kind.profile().takes_run_lines || !self.is_for(kind) {
            return Ok(self);
        }
        for config in &mut self.flags {
            let mut words = config.split_whitespace().map(str::to_owned).collect();
            let Some(triple) = take_triple(&mut words, None) else { continue };
            let asked: Target =
                triple.parse().map_err(|error| anyhow!("in the flags '{config}': {error}"))?;
            let target = self.target.get_or_insert(asked.into()).target;
            ensure!(
                target == asked,
                "the flags '{config}' are for {asked}, but the target is {target}"
            );
            // `-march=x86` names no processor, though its triple is i386.
            let named = processor::named_by(&triple).filter(|name| config.contains(name));
            if let Some(name) = named.filter(|_| !config.contains("-mcpu")) {
                words.push(format!("-mcpu={name}"));
            }
            *config = words.join(" ");
        }
        Ok(self)
    }
}

/// The contents of `phidiff.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SettingsFile {
    backend: Option<BackendKind>,
    target: Option<NamedTarget>,
    flags: Vec<String>,
    exec: Option<ExecKind>,
    /// The back ends' own keys, which stand among the others.
    #[serde(skip)]
    options: BackendOptions,
    pub without: Vec<Feature>,
    pub seed: Option<u64>,
    pub cases: Option<u64>,
    #[serde(with = "humantime_serde")]
    pub time: Option<Duration>,
    pub jobs: Option<std::num::NonZeroUsize>,
    pub out: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    /// Where it was read from, if the user had to say so.
    #[serde(skip)]
    pub named_path: Option<PathBuf>,
}

impl SettingsFile {
    /// Reads `path`, or else the current folder's file if there is one.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let named_path = path.map(Path::to_owned);
        let path = match path {
            Some(path) => path,
            None if Path::new(FILE_NAME).exists() => Path::new(FILE_NAME),
            None => return Ok(Self::default()),
        };
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let file = Self::parse(&text).map_err(|error| anyhow!("{}:{error}", path.display()))?;
        Ok(Self { named_path, ..file })
    }

    /// An error starts with its line. `serde(flatten)` would lose that, so the keys are split by hand.
    fn parse(text: &str) -> Result<Self, String> {
        let explain = |mut error: toml::de::Error| {
            error.set_input(Some(text));
            let before = &text[..error.span().map_or(0, |span| span.start)];
            format!("{}: {}", 1 + before.matches('\n').count(), error.to_string().trim_end())
        };
        let table = DeTable::parse(text).map_err(explain)?.into_inner();
        let (theirs, ours): (Vec<_>, Vec<_>) = (table.into_iter())
            .partition(|(key, _)| BackendOptions::KEYS.contains(&key.get_ref().as_ref()));
        let read = |keys| Deserializer::from(Spanned::new(0..text.len(), DeTable::from_iter(keys)));
        let options = BackendOptions::deserialize(read(theirs)).map_err(explain)?;
        let file = Self::deserialize(read(ours)).map_err(|error| {
            // serde ends this message with the keys that it knows, which are only half.
            let more = BackendOptions::KEYS.iter().map(|key| format!(", `{key}`"));
            let is_unknown = error.message().starts_with("unknown field");
            explain(error) + &more.filter(|_| is_unknown).collect::<String>()
        })?;
        Ok(Self { options, ..file })
    }

    fn choice(&self) -> Choice {
        Choice {
            backend: self.backend,
            target: self.target,
            flags: self.flags.clone(),
            exec: self.exec,
            options: self.options.clone(),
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
    /// The setup for generated cases, which have no header.
    pub fn resolve(&self) -> Result<Setup> {
        let nothing = Choice::default();
        self.setup(self.named_backend(&nothing).unwrap_or(BackendKind::DEFAULT), &nothing)
    }

    pub fn named_backend(&self, header: &Choice) -> Option<BackendKind> {
        let line = &self.command_line;
        // An option may imply a back end, but does not overrule a case that names its own.
        line.backend.or(header.backend).or(line.backend()).or(self.file.choice().backend())
    }

    /// The target that overrules a file's triples.
    pub fn named_target(&self, kind: BackendKind, header: &Choice) -> Result<Option<Target>> {
        let line = self.command_line.clone().for_backend(kind)?;
        let fixed = self.file.choice().target().filter(|_| kind.profile().has_fixed_target);
        Ok(line.target().or(header.target_for(kind)).or(fixed))
    }

    /// The processor that came with the choice of this spec's target.
    pub fn processor(&self, spec: &BackendSpec, header: &Choice) -> Option<Processor> {
        let named = self.command_line.target.or(header.target).or(self.file.target)?;
        named.processor.filter(|_| named.target == spec.chosen_target())
    }

    /// Whether the user has given any of this back end's own options.
    pub fn has_options_of(&self, kind: BackendKind) -> bool {
        let mut given = self.command_line.options.given().chain(self.file.options.given());
        given.any(|(_, owner)| owner == kind)
    }

    /// Says which option of the command line means nothing to this back end, if one does.
    pub fn foreign_option(&self, kind: BackendKind) -> Option<String> {
        let (key, _) = self.command_line.options.given().rfind(|(_, owner)| *owner != kind)?;
        Some(format!("--{key} does not apply to the {kind} back end"))
    }

    pub fn setup(&self, kind: BackendKind, header: &Choice) -> Result<Setup> {
        let line = self.command_line.clone().for_backend(kind)?;
        let file = self.file.choice().for_backend(kind)?;
        let flags = [header, &file].into_iter().filter(|it| it.is_for(kind)).map(|it| &it.flags);
        let flags = std::iter::once(&line.flags).chain(flags).find(|flags| !flags.is_empty());
        let flags = flags.cloned().unwrap_or_default();
        let spec = BackendSpec {
            target: self.named_target(kind, header)?.or(file.target_for(kind)),
            exec: line.exec.or(file.exec).unwrap_or_default(),
            backend: line.options.or(file.options).select(kind),
        };
        Ok(Setup { spec, flags })
    }

    /// Whether a stranger's file may name this configuration: it is harmless, or the user wrote it.
    pub fn trust(&self, backend: &dyn Backend, config: &str) -> bool {
        // A finding's flags end with the processor that its triple named.
        let with_processor = |(own, last)| self.names(own) && backend.is_harmless(last);
        backend.is_harmless(config)
            || self.names(config)
            || config.rsplit_once(' ').is_some_and(with_processor)
    }

    /// Whether the user wrote this configuration, on the command line or in `phidiff.toml`.
    pub fn names(&self, config: &str) -> bool {
        let mut own = self.command_line.flags.iter().chain(&self.file.flags);
        own.any(|flags| flags.split_whitespace().eq(config.split_whitespace()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choice(backend: BackendKind, target: Target, flags: &str) -> Choice {
        let (backend, target) = (Some(backend), Some(target.into()));
        Choice { backend, target, flags: vec![flags.into()], ..Choice::default() }
    }

    fn settings(command_line: Choice) -> Settings {
        let file = "backend = 'llvm'\ntarget = 'riscv64'\nflags = ['-O3']";
        Settings { command_line, file: SettingsFile::parse(file).unwrap() }
    }

    fn resolve(settings: &Settings, header: &Choice) -> Setup {
        settings.setup(settings.named_backend(header).unwrap(), header).unwrap()
    }

    #[test]
    fn the_command_line_beats_the_header_which_beats_the_file() {
        let header = choice(BackendKind::Llvm, Target::Aarch64, "-O1");
        let summary = |setup: Setup| (setup.spec.target.unwrap(), setup.flags.concat());
        let plain = settings(Choice::default());
        assert_eq!(summary(plain.resolve().unwrap()), (Target::Riscv64, "-O3".into()));
        assert_eq!(summary(resolve(&plain, &header)), (Target::Aarch64, "-O1".into()));
        let explicit = settings(choice(BackendKind::Llvm, Target::X86_64, "-O0"));
        assert_eq!(summary(resolve(&explicit, &header)), (Target::X86_64, "-O0".into()));
    }

    #[test]
    fn settings_for_another_back_end_are_left_out() {
        let builtin = Choice { backend: Some(BackendKind::Builtin), ..Choice::default() };
        let setup = resolve(&settings(builtin), &choice(BackendKind::Llvm, Target::Aarch64, "-O1"));
        assert_eq!(setup, Setup { spec: BackendSpec::default(), flags: Vec::new() });
    }

    #[test]
    fn a_spec_is_stored_flat_and_without_the_options_of_other_back_ends() {
        let file = SettingsFile::parse("llc = 'llc-19'\nplant = ['a']").unwrap();
        let spec = Settings { command_line: Choice::default(), file }.resolve().unwrap().spec;
        let stored = serde_json::json!({
            "kind": "llvm", "target": null, "exec": "auto",
            "llc": "llc-19", "plant": [], "command": null,
        });
        assert_eq!(serde_json::to_value(&spec).unwrap(), stored);
        assert_eq!(serde_json::from_value::<BackendSpec>(stored).unwrap(), spec);
    }

    #[test]
    fn an_error_names_its_line_whoever_owns_the_key() {
        for (text, line, said) in [
            ("seed = 1\nllc = 3", 2, "expected path"),
            ("llc = 'a'\nseed = 'b'", 2, "expected u64"),
            ("seed = 1\n\nlcc = 'a'", 3, "`llc`"),
            ("seed = 1\n[command]\nargs = []\nfeatures = ['x']", 4, "no feature `x`"),
            ("seed = 1\n[command]\nargs = []", 2, "missing field `features`"),
        ] {
            let error = SettingsFile::parse(text).unwrap_err();
            assert!(error.starts_with(&format!("{line}: ")) && error.contains(said), "{error}");
        }
    }
}
