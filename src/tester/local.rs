//! Tests in this process, under the watchdog.

use std::cell::RefCell;
use std::time::Duration;

use phidiff_backends::{BackendError, Blame, CompileFailureKind, Compiled, Program};
use phidiff_ir::Target;
use phidiff_machine::{Checked, Code, ExecKind, Executor, SignalSample, Verdict};
use phidiff_oracle::Reference;

use super::{Outcome, Stage, Subject, Symptom, TestStatus, Tester, escape};
use crate::process::cancel;
use crate::process::watchdog::{self, TimeLimit};

/// The executors stop runaway code themselves, so this only catches one that is itself stuck.
const EXECUTOR_TIME_LIMIT: Duration = Duration::from_secs(120);
/// Blame compiles a program again for each thing that it switches off.
const COMPILATIONS_FOR_BLAME: u32 = 20;

thread_local! {
    /// Only the latest is kept, since each takes much address space.
    static EXECUTOR: RefCell<Option<((Target, ExecKind), Executor)>> = const { RefCell::new(None) };
}

/// `on_compiled` runs between compiling and executing.
pub fn test(
    tester: &Tester,
    subjects: &[Subject],
    config: &str,
    on_compiled: impl FnOnce(),
) -> Result<Vec<Outcome>, BackendError> {
    let compiled = compile(tester, subjects, config)?;
    on_compiled();
    subjects
        .iter()
        .zip(compiled)
        .map(|(subject, made)| judge(tester, *subject, config, made))
        .collect()
}

/// A subject's configurations run one after the other, since they often give the same code.
pub fn test_all(
    tester: &Tester,
    subjects: &[Subject],
    configs: &[String],
) -> Result<Vec<Vec<Outcome>>, BackendError> {
    let columns = configs.iter().map(|config| Ok(compile(tester, subjects, config)?.into_iter()));
    let mut columns = columns.collect::<Result<Vec<_>, BackendError>>()?;
    let row = |subject: &Subject| {
        let compiled = columns.iter_mut().filter_map(Iterator::next);
        compiled.zip(configs).map(|(made, config)| judge(tester, *subject, config, made)).collect()
    };
    subjects.iter().map(row).collect()
}

pub fn compile(
    tester: &Tester,
    subjects: &[Subject],
    config: &str,
) -> Result<Vec<Compiled>, BackendError> {
    cancel::check()?;
    let programs: Vec<_> = subjects.iter().map(|subject| subject.program()).collect();
    let compiled = tester.clock.time(Stage::Compile, || {
        let _limit = watch_compiler(tester, &programs, 1);
        tester.backend.compile(&programs, config)
    })?;
    if compiled.len() != subjects.len() {
        return Err(BackendError("the back end did not give one result for each program".into()));
    }
    Ok(compiled)
}

pub fn blame(
    tester: &Tester,
    subject: Subject,
    config: &str,
) -> Result<Option<Blame>, BackendError> {
    let _limit = watch_compiler(tester, &[subject.program()], COMPILATIONS_FOR_BLAME);
    tester.backend.blame(subject.program(), config, &mut |code| {
        execute(tester, subject, config, code).is_ok_and(|outcome| !outcome.symptoms.is_empty())
    })
}

fn watch_compiler(tester: &Tester, programs: &[Program], times: u32) -> Option<TimeLimit> {
    tester.backend.runs_in_process().then(|| {
        let size: usize = programs.iter().map(|program| program.module.instruction_count()).sum();
        watchdog::limit(tester.backend.time_limit() * times * (1 + size as u32 / 1000))
    })
}

fn judge(
    tester: &Tester,
    subject: Subject,
    config: &str,
    compiled: Compiled,
) -> Result<Outcome, BackendError> {
    Ok(match compiled {
        Compiled::Code { code, verifier_error } => {
            let mut outcome = execute(tester, subject, config, &code)?;
            outcome.symptoms.extend(verifier_error.map(Symptom::Compiler));
            outcome
        }
        Compiled::Verified => TestStatus::Verified.into(),
        Compiled::Unsupported(reason) => TestStatus::Unsupported(reason).into(),
        Compiled::Failed(failure) => {
            let verified = failure.kind == CompileFailureKind::Verifier && !tester.target().runs();
            let status = if verified { TestStatus::Verified } else { TestStatus::NotCompiled };
            Outcome { status, exec: None, symptoms: vec![Symptom::Compiler(failure)] }
        }
    })
}

/// Holds the code to all that a back end owes, unless the compiler turns out to be an optimiser.
fn execute(
    tester: &Tester,
    subject: Subject,
    config: &str,
    code: &Code,
) -> Result<Outcome, BackendError> {
    let strict = run(tester, subject.reference, code)?;
    if strict.passed() || !subject.reference.binds_optimiser() {
        return Ok(strict);
    }
    let relaxed = match subject.reference.for_optimiser() {
        Ok(reference) => run(tester, &reference, code)?,
        Err(reason) => TestStatus::Unsupported(reason).into(),
    };
    let is_relaxed = relaxed != strict
        && (tester.optimising.includes(tester, config)?
            || escape::passes_when_escaped(tester, subject, config)?);
    Ok(if is_relaxed { relaxed } else { strict })
}

pub fn run(tester: &Tester, reference: &Reference, code: &Code) -> Result<Outcome, BackendError> {
    cancel::check()?;
    if reference.conclusive().next().is_none() {
        return Ok(TestStatus::Inconclusive.into());
    }
    let key = (tester.target(), tester.spec.exec);
    let mut executor = match EXECUTOR.take().filter(|(kept, _)| *kept == key) {
        Some((_, executor)) => executor,
        None => Executor::new(key.0, key.1).map_err(|error| BackendError(error.to_string()))?,
    };
    executor.set_signal_sample(match (tester.thorough, tester.backend.runs_in_process()) {
        (true, _) => SignalSample::All,
        (false, true) => SignalSample::Sparse,
        (false, false) => SignalSample::Dense,
    });
    let _limit = watchdog::limit(EXECUTOR_TIME_LIMIT);
    let checked = tester.clock.time(Stage::Execute, || executor.check(reference, code));
    EXECUTOR.set(Some((key, executor)));
    Ok(checked.map_or_else(|error| TestStatus::Error(error.to_string()).into(), outcome))
}

fn outcome(Checked { engine, verdict }: Checked) -> Outcome {
    let (status, symptoms) = match verdict {
        Verdict::Agrees => (TestStatus::Compared, vec![]),
        Verdict::Differs(difference) => (TestStatus::Compared, vec![Symptom::Machine(*difference)]),
        Verdict::Withheld(reason) => (TestStatus::Unsupported(reason), vec![]),
        Verdict::Unfit(needed) => (TestStatus::Unsupported(engine.refusal(&needed)), vec![]),
        Verdict::EmulatorFault(fault) => (TestStatus::ExecutorFault(fault), vec![]),
    };
    Outcome { status, exec: Some(engine), symptoms }
}
