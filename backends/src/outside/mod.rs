//! What compilers in another process share: batches, and isolating the program that breaks one.

mod batch;
mod complaint;
mod history;
mod libraries;
pub mod process;
mod text;

use phidiff_ir::{FeatureSet, Module, Target};
use phidiff_machine::{BadObject, Code};
use phidiff_oracle::is_library_function;

use self::batch::Batch;
use self::complaint::Complaint;
pub use self::complaint::{is_deliberate, running_pass};
pub use self::history::History;
pub use self::libraries::with_libraries;
use self::process::{Ending, Finished};
use self::text::File;
pub use self::text::Text;
use crate::convention::{self, Obstacle, Options};
use crate::{BackendError, CompileFailure, CompileFailureKind, Compiled, Incident, Program};

/// How often a run is repeated to tell a crash that comes and goes from a single failure.
const REPEATS: usize = 12;

/// A compiler, in one configuration, that turns IR text into an ELF object.
pub trait Outside {
    fn target(&self) -> Target;

    /// The program and its options, for error messages.
    fn command_line(&self) -> String;

    fn config(&self) -> &str;

    /// What its command line says of the calling convention.
    fn options(&self) -> Options;

    fn history(&self) -> &History;

    /// The major version of LLVM whose text it reads.
    fn dialect(&self) -> u32;

    /// Runs it on a text of this size.
    fn run(&self, text: &str, size: Size) -> Result<Finished, BackendError>;

    /// Why a program that compiled, and has these functions, is still no test of this configuration.
    fn passed_over(&self, _messages: &str, _functions: &[String]) -> Option<String> {
        None
    }

    /// Whether a batch's failure is the named function's own, with no need to try that alone.
    fn is_conclusive(&self, finished: &Finished) -> bool {
        is_deliberate(finished)
    }

    /// Whether this program's code depends on that of others like it in the same text.
    fn mingles(&self, _module: &Module) -> bool {
        false
    }
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub programs: usize,
    pub instructions: usize,
    /// The instructions of the largest program.
    pub largest: usize,
}

impl Size {
    pub fn of(modules: &[&Module]) -> Self {
        let sizes = modules.iter().map(|module| module.instruction_count());
        let largest = sizes.clone().max().unwrap_or(0);
        Self { programs: modules.len(), instructions: sizes.sum(), largest }
    }
}

/// Why a compiler with these features cannot take the module, if it cannot.
pub fn lacking(supported: FeatureSet, module: &Module) -> Option<String> {
    let feature = (module.features() - supported).iter().next()?;
    Some(format!("the compiler does not take {feature} ({})", feature.description()))
}

/// Like [`compile`], but with no code for a program whose calling convention may not be the
/// harness's.
pub fn compile_for_harness(
    compiler: &impl Outside,
    programs: &[Program],
    supported: FeatureSet,
) -> Result<Vec<Compiled>, BackendError> {
    let options = compiler.options();
    let obstacle = |program| convention::obstacle(&options, compiler.dialect(), program);
    let obstacles: Vec<_> = programs.iter().copied().map(obstacle).collect();
    let results = compile(compiler, programs, |index| match &obstacles[index] {
        Some(Obstacle::ToCompiling(reason)) => Some(reason.clone()),
        _ => lacking(supported, programs[index].module),
    })?;
    let withhold = |(result, obstacle)| match (result, obstacle) {
        (Compiled::Code { .. }, Some(Obstacle::ToRunning(reason))) => Compiled::Unsupported(reason),
        (result, _) => result,
    };
    Ok(results.into_iter().zip(obstacles).map(withhold).collect())
}

/// Compiles the programs for whose index `refuse` gives no reason not to.
pub fn compile(
    compiler: &impl Outside,
    programs: &[Program],
    refuse: impl Fn(usize) -> Option<String>,
) -> Result<Vec<Compiled>, BackendError> {
    let results = (0..programs.len()).map(|index| refuse(index).map(Compiled::Unsupported));
    let mut batch = Batch { compiler, programs, results: results.collect() };
    let open = batch.open();
    for group in open.chunk_by(|a, b| programs[*a].source == programs[*b].source) {
        let Some(text) = programs[group[0]].source else { continue };
        let Ok(parsed) = phidiff_ir::parse_for(text, Some(compiler.target())) else { continue };
        let has_text =
            |index: &usize| parsed.has_own_text(programs[*index].module, compiler.target());
        let group = group.iter().copied().filter(has_text).collect();
        batch.settle(group, Some(&File { text, parsed }))?;
    }
    batch.settle(batch.open(), None)?;
    Ok(batch.results.into_iter().map(|result| result.expect("all are settled")).collect())
}

/// Whether the compiler crashes on the program, as phidiff prints it, in some runs and not in others.
pub fn is_intermittent(compiler: &impl Outside, module: &Module) -> bool {
    let text = Text::new(&[module], None, compiler.dialect());
    let crashes = |_| match attempt(compiler, &text.contents, Size::of(&[module])).ok()? {
        Ok(_) => Some(false),
        Err(failed) => (failed.is_crash() && !failed.finished.was_killed()).then_some(true),
    };
    let mut runs = (0..2 * REPEATS).filter_map(crashes);
    runs.next().is_some_and(|first| runs.any(|other| other != first))
}

/// Fails unless the compiler takes an empty module, and so can be blamed for failing on others.
pub fn ensure_works(compiler: &impl Outside) -> Result<(), BackendError> {
    let size = Size { programs: 1, ..Size::default() };
    let is_object = |finished: &Finished| read_object(compiler, finished).is_ok();
    let run = || compiler.run("", size);
    let finished = insist(compiler.history(), compiler.config(), run, is_object)?;
    if finished.succeeded() {
        return read_object(compiler, &finished).map(drop).map_err(unusable);
    }
    let said: Vec<_> = finished.messages.lines().take(4).collect();
    let (command, said) = (compiler.command_line(), said.join(" "));
    Err(BackendError(format!("{command}: the compiler fails even on an empty file: {said}")))
}

/// Repeats a run that ought to succeed until it does, with output that `is_whole`, or else gives
/// its last failure. The failures before a success are incidents.
pub fn insist<E>(
    history: &History,
    config: &str,
    mut run: impl FnMut() -> Result<Finished, E>,
    is_whole: impl Fn(&Finished) -> bool,
) -> Result<Finished, E> {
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
        if failures.len() == REPEATS || matches!(finished.ending, Ending::Exhausted) {
            return Ok(finished);
        }
        failures.push(Failed { complaint: complaint::read(&finished, ""), finished }.describe());
    }
}

/// What a successful run gave.
struct Made {
    /// `None` for a target that is not run.
    code: Option<Code>,
    messages: String,
}

struct Failed {
    finished: Finished,
    complaint: Complaint,
}

impl Failed {
    fn describe(&self) -> String {
        let (Complaint::Failure(CompileFailure { signature: what, .. })
        | Complaint::Unsupported(what)
        | Complaint::Unreadable(what)) = &self.complaint;
        format!("the compiler failed, and then succeeded: {what}")
    }
}

/// Runs the compiler once.
fn attempt(
    compiler: &impl Outside,
    text: &str,
    size: Size,
) -> Result<Result<Made, Failed>, BackendError> {
    let finished = compiler.run(text, size)?;
    if !finished.succeeded() {
        return Ok(Err(Failed { complaint: complaint::read(&finished, text), finished }));
    }
    match read_object(compiler, &finished) {
        Ok(code) => Ok(Ok(Made { code, messages: finished.messages })),
        Err(BadObject::Unreadable(error)) => {
            let complaint = Complaint::Failure(CompileFailure {
                kind: CompileFailureKind::Crash,
                pass: None,
                signature: "the compiler's output is no readable object".to_owned(),
                output: error.to_string(),
            });
            Ok(Err(Failed { finished, complaint }))
        }
        Err(error) => Err(unusable(error)),
    }
}

/// `None` for a target that is not run.
fn read_object(compiler: &impl Outside, finished: &Finished) -> Result<Option<Code>, BadObject> {
    let target = compiler.target();
    // With other rules for floats, only programs that have none are compiled.
    let has_floats = compiler.options().has_standard_floats();
    let read = if has_floats { Code::from_elf } else { Code::from_elf_without_floats };
    target.runs().then(|| read(&finished.output, target)).transpose()
}

fn unusable(error: BadObject) -> BackendError {
    BackendError(format!("the compiler's output: {error}"))
}

/// No x86-32 library has the 128-bit routines, and versions of LLVM call them in different ways.
fn runnable(code: Code, target: Target) -> Compiled {
    let undefined = code.symbols.iter().filter(|symbol| symbol.place.is_none());
    let mut routines = undefined.map(|symbol| &symbol.name).filter(|name| name.starts_with("__"));
    let is_wide = |name: &&String| name.contains("ti") && is_library_function(name);
    match routines.find(is_wide).filter(|_| target == Target::X86_32) {
        Some(name) => Compiled::Unsupported(format!("it calls {name}, which x86-32 lacks")),
        None => Compiled::Code { code, complaint: None },
    }
}

pub fn has_failed(compiled: &Compiled, kind: CompileFailureKind) -> bool {
    matches!(compiled, Compiled::Failed(failure) if failure.kind == kind)
}
