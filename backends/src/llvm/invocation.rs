//! `llc` as an external compiler.

use std::process::Command;

use phidiff_ir::{Module, NEWEST_LLVM, Target};

use super::Llvm;
use super::flags::LlcFlags;
use super::hangs::HangDetector;
use super::locate::Llc;
use crate::convention::{AbiOptions, OptionSyntax};
use crate::external::{self, ExternalCompiler, InputSize, InputText, RunHistory};
use crate::subprocess::FinishedRun;
use crate::{BackendError, Incident};

const FALLBACK: &str = "used fallback path for ";

/// `llc` with one list of options.
pub struct LlcInvocation<'a> {
    pub llvm: &'a Llvm,
    pub config: &'a str,
    pub hangs: &'a HangDetector,
    pub flags: LlcFlags,
}

impl LlcInvocation<'_> {
    pub fn with(&self, more: &str) -> Self {
        Self { flags: self.flags.clone().with(more), ..*self }
    }

    /// The verifier takes more than half of `llc`'s time, so a configuration may switch it off.
    pub fn verifying(&self) -> Self {
        let verifies = self.flags.switch("verify-machineinstrs").unwrap_or(true);
        self.with(if verifies { "-verify-machineinstrs" } else { "" })
    }

    /// Runs it on a program that it is known to compile.
    pub fn run_on(&self, module: &Module) -> Result<FinishedRun, BackendError> {
        let text = InputText::new(&[module], None, self.dialect());
        let run = || self.run(&text.contents, InputSize::of(&[module]));
        external::retry(self.history(), self.config, run, |_| true)
    }
}

impl ExternalCompiler for LlcInvocation<'_> {
    fn target(&self) -> Target {
        self.llvm.target
    }

    fn command_line(&self) -> String {
        format!("{} {}", self.llvm.llc.name, self.flags.words().join(" "))
    }

    fn config(&self) -> &str {
        self.config
    }

    fn options(&self) -> AbiOptions {
        AbiOptions::read(self.target(), OptionSyntax::Llc, self.llvm.llc.major, self.flags.words())
    }

    fn history(&self) -> &RunHistory {
        &self.llvm.history
    }

    fn dialect(&self) -> u32 {
        self.llvm.llc.major.min(NEWEST_LLVM)
    }

    fn run(&self, text: &str, size: InputSize) -> Result<FinishedRun, BackendError> {
        let Llc { path, name, .. } = &self.llvm.llc;
        let input = [text, self.llvm.record().module_flags].concat();
        let hung_once = || {
            self.history().add_incident(Incident {
                config: self.config.to_owned(),
                what: "the compiler hung, and then succeeded".to_owned(),
                input: text.to_owned(),
            });
        };
        let finished = self
            .hangs
            .run(Command::new(path).args(self.flags.words()), input.as_bytes(), size, hung_once)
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

    fn is_conclusive(&self, finished: &FinishedRun) -> bool {
        external::is_reported_error(finished) || self.hangs.is_known_hang(finished)
    }

    /// The machine outliner shares code between functions. Unless it is asked for, it takes only
    /// those marked `minsize`, and only on some targets.
    fn shares_code(&self, module: &Module) -> bool {
        let mut hints = module.functions.values().flat_map(|function| &function.hints);
        let outlines = self.llvm.record().outlines && hints.any(|hint| hint == "minsize");
        self.flags.optimises()
            && (outlines || self.flags.switch("enable-machine-outliner").is_some())
    }

    fn untested_reason(&self, messages: &str, functions: &[String]) -> Option<String> {
        let asked = self.flags.switch("global-isel") == Some(true);
        let fell_back = |name: &String| messages.contains(&format!("{FALLBACK}{name}\n"));
        (asked && functions.iter().all(fell_back))
            .then(|| "GlobalISel left it to SelectionDAG".to_owned())
    }
}
