//! What the back ends share whose compiler is another program.
//!
//! Such a back end implements [`ExternalCompiler`], which runs its compiler once on a text. This
//! module does the rest: `input` prints many programs as one text, `attempt` runs the compiler and
//! reads its object, `diagnostics` reads its errors, and `batch` finds the program that a failed run
//! is due to.

mod attempt;
mod batch;
mod diagnostics;
mod history;
mod input;
mod layout;
mod libraries;

use phidiff_ir::{FeatureSet, Module, Target};

pub use self::attempt::{NO_OBJECT, ensure_works, is_intermittent, retry};
use self::batch::BatchCompilation;
pub use self::diagnostics::{is_reported_error, running_pass, signal_name};
pub use self::history::RunHistory;
use self::input::SourceFile;
pub use self::input::{InputSize, InputText};
pub use self::layout::{layout_varies, probe_layout};
pub use self::libraries::with_libraries;
use crate::convention::{self, AbiOptions, Obstacle};
use crate::subprocess::FinishedRun;
use crate::{BackendError, CompileFailureKind, Compiled, Program, unsupported_feature};

/// A compiler, in one configuration, that turns IR text into an ELF object.
pub trait ExternalCompiler {
    fn target(&self) -> Target;

    /// The program and its options, for error messages.
    fn command_line(&self) -> String;

    fn config(&self) -> &str;

    /// What its command line says of the calling convention.
    fn options(&self) -> AbiOptions;

    fn history(&self) -> &RunHistory;

    /// The major version of LLVM whose text it reads.
    fn dialect(&self) -> u32;

    /// Runs it on a text of this size.
    fn run(&self, text: &str, size: InputSize) -> Result<FinishedRun, BackendError>;

    /// Why a program that compiled, and has these functions, is still no test of this configuration.
    fn untested_reason(&self, _messages: &str, _functions: &[String]) -> Option<String> {
        None
    }

    /// Whether a batch's failure is the named function's own, with no need to try that alone.
    fn is_conclusive(&self, finished: &FinishedRun) -> bool {
        is_reported_error(finished)
    }

    /// Whether this program's code depends on that of others like it in the same text.
    fn shares_code(&self, _module: &Module) -> bool {
        false
    }
}

/// Like [`compile`], but with no code for a program whose calling convention may not be the
/// harness's.
pub fn compile_for_harness(
    compiler: &impl ExternalCompiler,
    programs: &[Program],
    supported: FeatureSet,
) -> Result<Vec<Compiled>, BackendError> {
    let options = compiler.options();
    let obstacle = |program| convention::obstacle(&options, compiler.dialect(), program);
    let obstacles: Vec<_> = programs.iter().copied().map(obstacle).collect();
    let results = compile(compiler, programs, |index| match &obstacles[index] {
        Some(Obstacle::ToCompiling(reason)) => Some(reason.clone()),
        _ => unsupported_feature(supported, programs[index].module),
    })?;
    let withhold = |(result, obstacle)| match (result, obstacle) {
        (Compiled::Code { .. }, Some(Obstacle::ToRunning(reason))) => Compiled::Unsupported(reason),
        (result, _) => result,
    };
    Ok(results.into_iter().zip(obstacles).map(withhold).collect())
}

/// Compiles the programs for whose index `refuse` gives no reason not to.
pub fn compile(
    compiler: &impl ExternalCompiler,
    programs: &[Program],
    refuse: impl Fn(usize) -> Option<String>,
) -> Result<Vec<Compiled>, BackendError> {
    let results = (0..programs.len()).map(|index| refuse(index).map(Compiled::Unsupported));
    let mut batch = BatchCompilation { compiler, programs, results: results.collect() };
    let pending = batch.pending();
    for group in pending.chunk_by(|a, b| programs[*a].source == programs[*b].source) {
        let Some(text) = programs[group[0]].source else { continue };
        let Ok(parsed) = phidiff_ir::parse_for(text, Some(compiler.target())) else { continue };
        let has_text =
            |index: &usize| parsed.has_own_text(programs[*index].module, compiler.target());
        let group = group.iter().copied().filter(has_text).collect();
        batch.compile_together(group, Some(&SourceFile { text, parsed }))?;
    }
    batch.compile_together(batch.pending(), None)?;
    let options = compiler.options();
    let with_abi = |(result, program): (Option<Compiled>, &Program)| {
        let mut result = result.expect("all are settled");
        if let Compiled::Code { code, .. } = &mut result {
            code.abi = options.abi(program.module);
        }
        result
    };
    Ok(batch.results.into_iter().zip(programs).map(with_abi).collect())
}

pub fn has_failed(compiled: &Compiled, kind: CompileFailureKind) -> bool {
    matches!(compiled, Compiled::Failed(failure) if failure.kind == kind)
}
