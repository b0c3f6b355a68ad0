//! LLVM's back ends, through `llc`.

mod blame;
mod driver;
mod flags;
mod hangs;
mod invocation;
mod locate;
mod reproducer;
mod target;

use std::path::PathBuf;

use enumset::enum_set;
use phidiff_ir::Feature::{Disjoint, GepFlags, Nneg, Promises, Samesign, TruncFlags};
use phidiff_ir::{FeatureSet, Module, Target};
use phidiff_machine::{Code, ExecKind};
use phidiff_oracle::Reference;

use self::flags::{LISTING_FLAGS, LlcFlags, OBJECT_FLAGS, pins_processor};
use self::hangs::HangDetector;
use self::invocation::LlcInvocation;
use self::locate::Llc;
use self::target::LlvmTarget;
use crate::adapter::{Adapter, Profile};
use crate::external::{self, ExternalCompiler, RunHistory};
use crate::subprocess::FinishedRun;
use crate::{
    Attachment, Backend, BackendError, Blame, CompileFailureKind, Compiled, Incident,
    ObservedFailure, Program,
};

/// With this many programs, `llc`'s start takes about a tenth of its time at `-O2`.
const BATCH_SIZE: usize = 64;
/// Flags and attributes that the printer leaves out for a version that lacks them, which changes no
/// defined run.
const OMITTED_WHEN_UNKNOWN: FeatureSet =
    enum_set!(Disjoint | Nneg | TruncFlags | GepFlags | Samesign | Promises);

#[derive(Clone, Debug, PartialEq)]
pub struct LlvmSettings {
    /// The `llc` to run, in place of the newest on `PATH`.
    pub llc: Option<PathBuf>,
}

impl Adapter for LlvmSettings {
    const PROFILE: Profile =
        Profile { is_implied_by_options: true, takes_run_lines: true, ..Profile::ANY_TARGET };

    fn open(&self, target: Target, exec: ExecKind) -> Result<Box<dyn Backend>, BackendError> {
        let (hangs, history) = Default::default();
        let llc = locate::locate(self.llc.as_deref(), target, &history)?;
        Ok(Box::new(Llvm { llc, target, exec, hangs, history }))
    }

    fn arguments(&self) -> Vec<String> {
        self.llc.iter().flat_map(|llc| ["--llc".to_owned(), llc.display().to_string()]).collect()
    }

    fn canonical(&self) -> Self {
        Self { llc: None }
    }
}

pub struct Llvm {
    llc: Llc,
    target: Target,
    exec: ExecKind,
    hangs: HangDetector,
    history: RunHistory,
}

impl Llvm {
    fn record(&self) -> &'static LlvmTarget {
        LlvmTarget::of(self.target)
    }

    /// The `llc` that makes an object of this module, or of others like it.
    fn invocation<'a>(&'a self, config: &'a str, module: &Module) -> LlcInvocation<'a> {
        let flags = LlcFlags::new(self.target, config, pins_processor(module)).with(OBJECT_FLAGS);
        LlcInvocation { llvm: self, config, hangs: &self.hangs, flags }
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
        let mut results = external::compile_for_harness(&llc.verifying(), programs, takes)?;

        // A verifier error must not hide wrong code.
        let is_unverified =
            |index: &usize| external::has_failed(&results[*index], CompileFailureKind::Verifier);
        let again: Vec<_> =
            (0..results.len()).filter(is_unverified).filter(|_| self.target.runs()).collect();
        let programs: Vec<_> = again.iter().map(|index| programs[*index]).collect();
        let llc = llc.with("-verify-machineinstrs=0");
        let unverified = external::compile_for_harness(&llc, &programs, takes)?;
        for (index, result) in again.into_iter().zip(unverified) {
            if let (Compiled::Code { code, .. }, Compiled::Failed(failure)) =
                (result, &results[index])
            {
                results[index] = Compiled::Code { code, verifier_error: Some(failure.clone()) };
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
        LlcFlags::new(self.target, config, false).canonical()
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
        let hangs = &HangDetector::default();
        let llc = LlcInvocation { hangs, ..self.invocation(config, program.module) };
        let results = external::compile(&llc.verifying(), &[program], |_| None)?;
        Ok(external::has_failed(&results[0], CompileFailureKind::Hang))
    }

    fn expect_hang(&self, pass: Option<&str>) {
        self.hangs.expect(pass.map(str::to_owned));
        self.history.confirm_hang(pass);
    }

    fn is_intermittent(&self, program: Program, config: &str) -> bool {
        external::is_intermittent(
            &self.invocation(config, program.module).verifying(),
            program.module,
        )
    }

    fn take_incidents(&self) -> Vec<Incident> {
        self.history.take_incidents()
    }

    fn files(&self) -> Vec<PathBuf> {
        external::with_libraries(&self.llc.path)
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

    fn reproducer_of(
        &self,
        observed: ObservedFailure,
        reference: &Reference,
        config: &str,
    ) -> Vec<Attachment> {
        reproducer::files(
            &self.invocation(config, &reference.case.module),
            reference.case,
            observed,
        )
    }

    fn assembly(&self, program: Program, config: &str) -> Option<String> {
        let flags = LlcFlags::new(self.target, config, pins_processor(program.module));
        let llc = LlcInvocation { flags, ..self.invocation(config, program.module) };
        let finished =
            llc.with(LISTING_FLAGS).run_on(program.module).ok().filter(FinishedRun::succeeded)?;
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
