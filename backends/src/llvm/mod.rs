//! LLVM's back ends, through `llc`.

mod blame;
mod driver;
mod features;
mod flags;
mod locate;
mod reproducer;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use phidiff_ir::{Case, FeatureSet, NEWEST_LLVM, Target};
use phidiff_oracle::{Code, ExecKind, Reference};

use self::flags::Flags;
use self::locate::Llc;
use crate::outside::process::{self, Finished};
use crate::outside::{self, Outside, Size, Text};
use crate::{Attachment, Backend, BackendError, BackendSpec, Blame, Compiled, Program};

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
}

impl Llvm {
    pub fn open(spec: &BackendSpec) -> Result<Self, BackendError> {
        let target = spec.chosen_target();
        Ok(Self { llc: locate::locate(spec.llc.as_deref(), target)?, target, exec: spec.exec })
    }

    fn invocation(&self, config: &str) -> Invocation<'_> {
        Invocation { llvm: self, flags: Flags::new(self.target, config) }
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
        // The verifier takes more than half of `llc`'s time, so a configuration may switch it off.
        let verifies = llc.flags.switch("verify-machineinstrs").unwrap_or(true);
        let verifying = llc.with(if verifies { "-verify-machineinstrs" } else { "" });
        let llc = llc.with("-verify-machineinstrs=0");
        let mut results =
            outside::compile(&verifying, programs, |one| outside::lacking(takes, one))?;

        // A verifier error must not hide wrong code.
        let complained = |index: &usize| outside::is_verifier_error(&results[*index]);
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

    fn executable(&self) -> Option<&Path> {
        Some(&self.llc.path)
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
    flags: Flags,
}

impl Invocation<'_> {
    fn with(&self, more: &str) -> Self {
        Self { llvm: self.llvm, flags: self.flags.clone().with(more) }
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
        // The limit of a program alone allows for a debug build. A batch that passes its tighter one
        // is only split.
        let per_instruction = Duration::from_micros(if size.programs == 1 { 10_000 } else { 1000 });
        let limit = Duration::from_secs(3) + per_instruction * size.instructions as u32;
        let Llc { path, name, .. } = &self.llvm.llc;
        let input = [text, module_flags(self.target())].concat();
        let finished =
            process::run(Command::new(path).args(self.flags.words()), input.as_bytes(), limit)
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
