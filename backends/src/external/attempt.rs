//! One run of an external compiler, and the repeats that tell a fault from a failure by chance.

use phidiff_ir::Module;
use phidiff_machine::{BadObject, Code};

use super::diagnostics::{self, Rejection};
use super::{ExternalCompiler, InputSize, InputText, RunHistory};
use crate::subprocess::FinishedRun;
use crate::{BackendError, CompileFailure, CompileFailureKind, Incident};

/// How often a run is repeated to tell a crash that comes and goes from a single failure.
pub const REPEATS: usize = 12;

/// The signature of a run that ends well, and writes what is no object.
pub const NO_OBJECT: &str = "the compiler's output is no readable object";

/// Whether the compiler fails on the program, as phidiff prints it, in some runs and not in others.
pub fn is_intermittent(compiler: &impl ExternalCompiler, module: &Module) -> bool {
    let text = InputText::new(&[module], None, compiler.dialect());
    let crashes = |_| match attempt(compiler, &text.contents, InputSize::of(&[module])).ok()? {
        Ok(_) => Some(false),
        Err(failed) => failed.is_own_fault().then_some(true),
    };
    let mut runs = (0..2 * REPEATS).filter_map(crashes);
    runs.next().is_some_and(|first| runs.any(|other| other != first))
}

/// Fails unless the compiler takes an empty module, and so can be blamed for failing on others.
pub fn ensure_works(compiler: &impl ExternalCompiler) -> Result<(), BackendError> {
    let size = InputSize { programs: 1, ..InputSize::default() };
    let is_object = |finished: &FinishedRun| read_object(compiler, finished).is_ok();
    let run = || compiler.run("", size);
    let finished = retry(compiler.history(), compiler.config(), run, is_object)?;
    if finished.succeeded() {
        return read_object(compiler, &finished).map(drop).map_err(unusable);
    }
    let said: Vec<_> = finished.messages.lines().take(4).collect();
    let (command, said) = (compiler.command_line(), said.join(" "));
    Err(BackendError(format!("{command}: the compiler fails even on an empty file: {said}")))
}

/// Repeats a run that ought to succeed until it does, with output that `is_whole`, or else gives
/// its last failure. The failures before a success are incidents.
pub fn retry<E>(
    history: &RunHistory,
    config: &str,
    mut run: impl FnMut() -> Result<FinishedRun, E>,
    is_whole: impl Fn(&FinishedRun) -> bool,
) -> Result<FinishedRun, E> {
    let mut failures = Vec::new();
    loop {
        let finished = run()?;
        if finished.succeeded() && is_whole(&finished) {
            for what in failures {
                let config = config.to_owned();
                history.add_incident(Incident { config, what, input: String::new() });
            }
            return Ok(finished);
        }
        if failures.len() == REPEATS || finished.is_exhausted() {
            return Ok(finished);
        }
        failures
            .push(FailedRun { rejection: diagnostics::read(&finished, ""), finished }.describe());
    }
}

/// What a successful run gave.
pub struct Accepted {
    /// `None` for a target that is not run.
    pub code: Option<Code>,
    pub messages: String,
}

pub struct FailedRun {
    pub finished: FinishedRun,
    pub rejection: Rejection,
}

impl FailedRun {
    /// `None` if the compiler only declined the text.
    pub fn failure(&self) -> Option<&CompileFailure> {
        match &self.rejection {
            Rejection::Failure(failure) => Some(failure),
            Rejection::Unsupported(_) | Rejection::Unreadable(_) => None,
        }
    }

    pub fn is(&self, kind: CompileFailureKind) -> bool {
        self.failure().is_some_and(|failure| failure.kind == kind)
    }

    /// Whether it crashed or failed its verifier, and not through a signal from another process.
    pub fn is_own_fault(&self) -> bool {
        self.is(CompileFailureKind::Verifier)
            || self.is(CompileFailureKind::Crash) && !self.finished.was_killed()
    }

    pub fn describe(&self) -> String {
        let (Rejection::Failure(CompileFailure { signature: what, .. })
        | Rejection::Unsupported(what)
        | Rejection::Unreadable(what)) = &self.rejection;
        format!("the compiler failed, and then succeeded: {what}")
    }
}

/// Runs the compiler once.
pub fn attempt(
    compiler: &impl ExternalCompiler,
    text: &str,
    size: InputSize,
) -> Result<Result<Accepted, FailedRun>, BackendError> {
    let finished = compiler.run(text, size)?;
    if !finished.succeeded() {
        return Ok(Err(FailedRun { rejection: diagnostics::read(&finished, text), finished }));
    }
    match read_object(compiler, &finished) {
        Ok(code) => Ok(Ok(Accepted { code, messages: finished.messages })),
        Err(BadObject::Unreadable(error)) => {
            let rejection = Rejection::Failure(CompileFailure {
                kind: CompileFailureKind::Crash,
                pass: None,
                signature: NO_OBJECT.to_owned(),
                output: error.to_string(),
            });
            Ok(Err(FailedRun { finished, rejection }))
        }
        Err(error) => Err(unusable(error)),
    }
}

/// `None` for a target that is not run.
fn read_object(
    compiler: &impl ExternalCompiler,
    finished: &FinishedRun,
) -> Result<Option<Code>, BadObject> {
    let target = compiler.target();
    // With other rules for floats, only programs that have none are compiled.
    let has_floats = compiler.options().has_standard_floats();
    let read = if has_floats { Code::from_elf } else { Code::from_elf_without_floats };
    target.runs().then(|| read(&finished.output, target)).transpose()
}

fn unusable(error: BadObject) -> BackendError {
    BackendError(format!("the compiler's output: {error}"))
}
