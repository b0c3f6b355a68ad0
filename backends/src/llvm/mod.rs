//! LLVM's back ends, through `llc`.

mod blame;
mod driver;
mod flags;
mod locate;
mod patience;
mod reproducer;
mod target;

use std::path::PathBuf;
use std::process::Command;

use enumset::enum_set;
use phidiff_ir::Feature::{Disjoint, GepFlags, Nneg, Promises, Samesign, TruncFlags};
use phidiff_ir::{FeatureSet, Module, NEWEST_LLVM, Target};
use phidiff_machine::{Code, ExecKind};
use phidiff_oracle::Reference;

use self::flags::{Flags, LISTING_FLAGS, OBJECT_FLAGS, pins_processor};
use self::locate::Llc;
use self::patience::Patience;
use self::target::LlvmTarget;
use crate::convention::{Options, Syntax};
use crate::outside::process::Finished;
use crate::outside::{self, History, Outside, Size, Text};
use crate::{
    Attachment, Backend, BackendError, BackendSpec, Blame, CompileFailureKind, Compiled, Incident,
    Program, Shown,
};

/// With this many programs, `llc`'s start takes about a tenth of its time at `-O2`.
const BATCH_SIZE: usize = 64;
/// Flags and attributes that the printer leaves out for a version that lacks them, which changes no
/// defined run.
const OMITTED_WHEN_UNKNOWN: FeatureSet =
    enum_set!(Disjoint | Nneg | TruncFlags | GepFlags | Samesign | Promises);
const FALLBACK: &str = "used fallback path for ";

pub struct Llvm {
    llc: Llc,
    target: Target,
    exec: ExecKind,
    patience: Patience,
    history: History,
}

impl Llvm {
    pub fn open(spec: &BackendSpec) -> Result<Self, BackendError> {
        let target = spec.chosen_target();
        let (patience, history) = Default::default();
        let llc = locate::locate(spec.llc.as_deref(), target, &history)?;
        Ok(Self { llc, target, exec: spec.exec, patience, history })
    }

    fn record(&self) -> &'static LlvmTarget {
        LlvmTarget::of(self.target)
    }

    /// The `llc` that makes an object of this module, or of others like it.
    fn invocation<'a>(&'a self, config: &'a str, module: &Module) -> Invocation<'a> {
        let flags = Flags::new(self.target, config, pins_processor(module)).with(OBJECT_FLAGS);
        Invocation { llvm: self, config, patience: &self.patience, flags }
    }

    /// Compiles programs that all pin their processor, or of which none does.
    fn compile_alike(
        &self,
        programs: &[Program],
        config: &str,
    ) -> Result<Vec<Compiled>, BackendError> {
        let Some(first) = programs.first() else { return Ok(Vec::new()) };
        let llc = self.invocation(config, first.module);
        let takes = self.features() | OMITTED_WHEN_UNKNOWN;
        let mut results = outside::compile_for_harness(&llc.verifying(), programs, takes)?;

        // A verifier error must not hide wrong code.
        let complained =
            |index: &usize| outside::has_failed(&results[*index], CompileFailureKind::Verifier);
        let again: Vec<_> =
            (0..results.len()).filter(complained).filter(|_| self.target.runs()).collect();
        let programs: Vec<_> = again.iter().map(|index| programs[*index]).collect();
        let llc = llc.with("-verify-machineinstrs=0");
        let unverified = outside::compile_for_harness(&llc, &programs, takes)?;
        for (index, result) in again.into_iter().zip(unverified) {
            if let (Compiled::Code { code, .. }, Compiled::Failed(failure)) =
                (result, &results[index])
            {
                results[index] = Compiled::Code { code, complaint: Some(failure.clone()) };
            }
        }
        Ok(results)
    }

    /// What this version can parse.
    fn language(&self) -> FeatureSet {
        FeatureSet::all()
            .iter()
            .filter(|feature| feature.llvm_version() <= self.llc.major)
            .collect()
    }
}

impl Backend for Llvm {
    fn describe(&self) -> String {
        format!("LLVM {}", self.llc.version)
    }

    fn target(&self) -> Target {
        self.target
    }

    fn llvm_version(&self) -> Option<u32> {
        Some(self.llc.major)
    }

    fn features(&self) -> FeatureSet {
        self.language() - self.record().never_lowered(self.llc.major)
    }

    fn unjudged_features(&self, config: &str) -> FeatureSet {
        self.invocation(config, &Module::default()).options().unjudged_features()
    }

    fn default_configs(&self) -> Vec<String> {
        flags::default_configs(self.target, self.llc.major, self.exec)
    }

    fn canonical_config(&self, config: &str) -> String {
        Flags::new(self.target, config, false).canonical()
    }

    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError> {
        let pins = |program: &Program| pins_processor(program.module);
        let (pinned, rest): (Vec<_>, Vec<_>) = programs.iter().copied().partition(pins);
        let mut pinned = self.compile_alike(&pinned, config)?.into_iter();
        let mut rest = self.compile_alike(&rest, config)?.into_iter();
        let next = |program| if pins(program) { pinned.next() } else { rest.next() };
        Ok(programs.iter().filter_map(next).collect())
    }

    fn batch_size(&self) -> usize {
        BATCH_SIZE
    }

    fn runs_in_process(&self) -> bool {
        false
    }

    fn confirms_hang(&self, program: Program, config: &str) -> Result<bool, BackendError> {
        let patience = &Patience::default();
        let llc = Invocation { patience, ..self.invocation(config, program.module) };
        let results = outside::compile(&llc.verifying(), &[program], |_| None)?;
        Ok(outside::has_failed(&results[0], CompileFailureKind::Hang))
    }

    fn is_intermittent(&self, program: Program, config: &str) -> bool {
        outside::is_intermittent(
            &self.invocation(config, program.module).verifying(),
            program.module,
        )
    }

    fn take_incidents(&self) -> Vec<Incident> {
        self.history.take_incidents()
    }

    fn files(&self) -> Vec<PathBuf> {
        outside::with_libraries(&self.llc.path)
    }

    fn is_harmless(&self, config: &str) -> bool {
        flags::is_harmless(config)
    }

    fn blame(
        &self,
        program: Program,
        config: &str,
        is_wrong: &mut dyn FnMut(&Code) -> bool,
    ) -> Result<Option<Blame>, BackendError> {
        blame::blame(&self.invocation(config, program.module), program, is_wrong).map(Some)
    }

    fn reproducer_of(&self, shown: Shown, reference: &Reference, config: &str) -> Vec<Attachment> {
        reproducer::files(&self.invocation(config, &reference.case.module), reference.case, shown)
    }

    fn assembly(&self, program: Program, config: &str) -> Option<String> {
        let flags = Flags::new(self.target, config, pins_processor(program.module));
        let llc = Invocation { flags, ..self.invocation(config, program.module) };
        let finished =
            llc.with(LISTING_FLAGS).run_on(program.module).ok().filter(Finished::succeeded)?;
        let noise = [
            ".cfi_",
            ".p2align",
            ".file",
            ".globl",
            ".type",
            ".size",
            ".section",
            ".attribute",
            ".Lfunc_end",
        ];
        let listing = String::from_utf8_lossy(&finished.output).into_owned();
        let lines = listing
            .lines()
            .filter(|line| !noise.iter().any(|start| line.trim().starts_with(start)));
        Some(lines.map(|line| format!("{line}\n")).collect())
    }
}

/// `llc` with one list of options.
struct Invocation<'a> {
    llvm: &'a Llvm,
    config: &'a str,
    patience: &'a Patience,
    flags: Flags,
}

impl Invocation<'_> {
    fn with(&self, more: &str) -> Self {
        Self { flags: self.flags.clone().with(more), ..*self }
    }

    /// The verifier takes more than half of `llc`'s time, so a configuration may switch it off.
    fn verifying(&self) -> Self {
        let verifies = self.flags.switch("verify-machineinstrs").unwrap_or(true);
        self.with(if verifies { "-verify-machineinstrs" } else { "" })
    }

    /// Runs it on a program that it is known to compile.
    fn run_on(&self, module: &Module) -> Result<Finished, BackendError> {
        let text = Text::new(&[module], None, self.dialect());
        let run = || self.run(&text.contents, Size::of(&[module]));
        outside::insist(self.history(), self.config, run, |_| true)
    }
}

impl Outside for Invocation<'_> {
    fn target(&self) -> Target {
        self.llvm.target
    }

    fn command_line(&self) -> String {
        format!("{} {}", self.llvm.llc.name, self.flags.words().join(" "))
    }

    fn config(&self) -> &str {
        self.config
    }

    fn options(&self) -> Options {
        Options::read(self.target(), Syntax::Llc, self.llvm.llc.major, self.flags.words())
    }

    fn history(&self) -> &History {
        &self.llvm.history
    }

    fn dialect(&self) -> u32 {
        self.llvm.llc.major.min(NEWEST_LLVM)
    }

    fn run(&self, text: &str, size: Size) -> Result<Finished, BackendError> {
        let Llc { path, name, .. } = &self.llvm.llc;
        let input = [text, self.llvm.record().module_flags].concat();
        let finished = self
            .patience
            .run(Command::new(path).args(self.flags.words()), input.as_bytes(), size)
            .map_err(|error| BackendError(format!("cannot run {name}: {error}")))?;

        // `llc` only warns of a processor or feature that it does not know, and tests something else.
        let is_given = |what: &str| {
            self.flags.words().iter().flat_map(|flag| flag.split(['=', ','])).any(|it| it == what)
        };
        let mut unknown =
            finished.messages.lines().filter(|line| line.contains("is not a recognized"));
        if let Some(line) = unknown.find(|line| line.split('\'').nth(1).is_some_and(is_given)) {
            return Err(BackendError(format!("{}: {line}", self.command_line())));
        }
        Ok(finished)
    }

    fn is_conclusive(&self, finished: &Finished) -> bool {
        outside::is_deliberate(finished) || self.patience.is_known_hang(finished)
    }

    /// The machine outliner shares code between functions. Unless it is asked for, it takes only
    /// those marked `minsize`, and only on some targets.
    fn mingles(&self, module: &Module) -> bool {
        let mut hints = module.functions.values().flat_map(|function| &function.hints);
        let outlines = self.llvm.record().outlines && hints.any(|hint| hint == "minsize");
        self.flags.optimises()
            && (outlines || self.flags.switch("enable-machine-outliner").is_some())
    }

    fn passed_over(&self, messages: &str, functions: &[String]) -> Option<String> {
        let asked = self.flags.switch("global-isel") == Some(true);
        let fell_back = |name: &String| messages.contains(&format!("{FALLBACK}{name}\n"));
        (asked && functions.iter().all(fell_back))
            .then(|| "GlobalISel left it to SelectionDAG".to_owned())
    }
}
