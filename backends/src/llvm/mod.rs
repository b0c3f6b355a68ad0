//! LLVM's back ends, through `llc`.

mod blame;
mod driver;
mod features;
mod flags;
mod locate;
mod patience;
mod reproducer;

use std::path::PathBuf;
use std::process::Command;

use phidiff_ir::{Case, FeatureSet, Module, NEWEST_LLVM, Target};
use phidiff_oracle::{Code, ExecKind, Reference};

use self::flags::Flags;
use self::locate::Llc;
use self::patience::Patience;
use crate::outside::process::Finished;
use crate::outside::{self, Outside, Size, Text};
use crate::{
    Attachment, Backend, BackendError, BackendSpec, Blame, CompileFailureKind, Compiled, Program,
};

/// With this many programs, `llc`'s start takes about a tenth of its time at `-O2`.
const BATCH_SIZE: usize = 64;
/// A section for each symbol lets the loader take one case out of a batch, and place its globals.
const OBJECT_FLAGS: &str =
    "-filetype=obj -function-sections -data-sections -enable-global-merge=false";
const FALLBACK: &str = "used fallback path for ";

pub struct Llvm {
    llc: Llc,
    target: Target,
    exec: ExecKind,
    patience: Patience,
}

impl Llvm {
    pub fn open(spec: &BackendSpec) -> Result<Self, BackendError> {
        let target = spec.chosen_target();
        let llc = locate::locate(spec.llc.as_deref(), target)?;
        Ok(Self { llc, target, exec: spec.exec, patience: Patience::default() })
    }

    fn invocation(&self, config: &str) -> Invocation<'_> {
        Invocation { llvm: self, patience: &self.patience, flags: Flags::new(self.target, config) }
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
        self.language() - features::never_lowered(self.target, self.llc.major)
    }

    fn default_configs(&self) -> Vec<String> {
        flags::default_configs(self.target, self.llc.major, self.exec)
    }

    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError> {
        let llc = self.invocation(config).with(OBJECT_FLAGS);
        // The printer leaves out the flags that a version lacks, which changes no defined run.
        let takes = self.features() | features::OMITTED_WHEN_UNKNOWN;
        let verifying = llc.verifying();
        let llc = llc.with("-verify-machineinstrs=0");
        let mut results =
            outside::compile(&verifying, programs, |one| outside::lacking(takes, one))?;

        // A verifier error must not hide wrong code.
        let complained =
            |index: &usize| outside::has_failed(&results[*index], CompileFailureKind::Verifier);
        let again: Vec<_> =
            (0..results.len()).filter(complained).filter(|_| self.target.runs()).collect();
        let programs: Vec<_> = again.iter().map(|index| programs[*index]).collect();
        for (index, result) in again.into_iter().zip(outside::compile(&llc, &programs, |_| None)?) {
            if let (Compiled::Code { code, .. }, Compiled::Failed(failure)) =
                (result, &results[index])
            {
                results[index] = Compiled::Code { code, complaint: Some(failure.clone()) };
            }
        }
        Ok(results)
    }

    fn batch_size(&self) -> usize {
        BATCH_SIZE
    }

    fn runs_in_process(&self) -> bool {
        false
    }

    fn confirms_hang(&self, program: Program, config: &str) -> Result<bool, BackendError> {
        let llc = Invocation { patience: &Patience::default(), ..self.invocation(config) };
        let results = outside::compile(&llc.with(OBJECT_FLAGS).verifying(), &[program], |_| None)?;
        Ok(outside::has_failed(&results[0], CompileFailureKind::Hang))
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
        blame::blame(&self.invocation(config).with(OBJECT_FLAGS), program, is_wrong).map(Some)
    }

    fn reproducer(&self, case: &Case, _: &Reference, config: &str) -> Vec<Attachment> {
        let llc = self.invocation(config).with(OBJECT_FLAGS);
        // The script itself says when to verify.
        let flags = llc.flags.words().iter().filter(|flag| !flag.contains("verify-machineinstrs"));
        let command = flags.fold(self.llc.name.clone(), |command, flag| command + " " + flag);
        reproducer::files(case, self.target, &command, llc.dialect())
    }

    fn assembly(&self, program: Program, config: &str) -> Option<String> {
        let llc =
            self.invocation(config).with("-filetype=asm -asm-verbose=0 -x86-asm-syntax=intel");
        let text = Text::new(&[program.module], None, llc.dialect());
        let finished = llc
            .run(&text.contents, Size::of(&[program.module]))
            .ok()
            .filter(Finished::succeeded)?;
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
}

impl Outside for Invocation<'_> {
    fn target(&self) -> Target {
        self.llvm.target
    }

    fn dialect(&self) -> u32 {
        self.llvm.llc.major.min(NEWEST_LLVM)
    }

    fn run(&self, text: &str, size: Size) -> Result<Finished, BackendError> {
        let Llc { path, name, .. } = &self.llvm.llc;
        let input = [text, module_flags(self.target())].concat();
        let finished = self
            .patience
            .run(Command::new(path).args(self.flags.words()), input.as_bytes(), size)
            .map_err(|error| BackendError(format!("cannot run {name}: {error}")))?;

        // `llc` only warns of a processor or feature that it does not know, and tests something else.
        let flags = self.flags.words().join(" ");
        let unknown = finished.messages.lines().filter(|line| line.contains("is not a recognized"));
        if let Some(line) = unknown
            .into_iter()
            .find(|line| line.split('\'').nth(1).is_some_and(|what| flags.contains(what)))
        {
            return Err(BackendError(format!("{name} {flags}: {line}")));
        }
        let is_unexplained = !finished.succeeded() && !finished.messages.contains("Running pass");
        if is_unexplained && !text.is_empty() {
            outside::ensure_works(self)
                .map_err(|error| BackendError(format!("{name} {flags}: {error}")))?;
        }
        Ok(finished)
    }

    fn is_conclusive(&self, finished: &Finished) -> bool {
        outside::is_deliberate(finished) || self.patience.is_known_hang(finished)
    }

    /// The machine outliner shares code between functions. Unless it is asked for, it takes only
    /// those marked `minsize`, and only on these targets.
    fn mingles(&self, module: &Module) -> bool {
        let mut hints = module.functions.values().flat_map(|function| &function.hints);
        let outlines = matches!(self.target(), Target::Aarch64 | Target::Riscv64)
            && hints.any(|hint| hint == "minsize");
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

/// On riscv64 only a module flag keeps small globals from sharing one section.
fn module_flags(target: Target) -> &'static str {
    match target {
        Target::Riscv64 => {
            "\n!llvm.module.flags = !{!999999999}\n!999999999 = !{i32 1, !\"SmallDataLimit\", i32 0}\n"
        }
        _ => "",
    }
}
