//! Runs compiled code and compares it with the reference.
//!
//! - The `harness` stands in for the code's caller and callees. It knows conventions, and no IR.
//! - An `engine` gives the harness a processor: the `emulator`, or the `native` worker.
//! - A `comparison` runs a program's calls on one engine, and words the first difference.
//! - The `arbiter` decides which engine is asked, and which is believed.

// Guest memory, unicorn's C interface and the native worker need raw pointers.
#![allow(unsafe_code)]

mod arbiter;
mod comparison;
pub(crate) mod emulator;
mod engine;
mod fault;
mod global_alignment;
pub(crate) mod harness;
mod memory;
#[cfg_attr(not(all(target_arch = "x86_64", target_os = "linux")), path = "native/absent.rs")]
mod native;

use std::io;

use phidiff_ir::Target;
use phidiff_oracle::Reference;

use self::arbiter::Arbiter;
use self::comparison::Comparison;
use self::engine::{Engine, Engines, Grace, HarnessReport};
pub use self::engine::{EngineKind, ExecKind};
pub(crate) use self::fault::{Cause, Fault};
pub use self::harness::signals::SignalSample;
use self::harness::step::HarnessStep;
pub(crate) use self::memory::GuestMemory;
use crate::loader::{Image, LoadError};
use crate::targets::Isa;
use crate::{Code, Verdict};

/// Why code could not be run. None of these says anything about the compiler's correctness.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    #[error("{0} code is compiled and verified, but cannot be run")]
    CompileOnly(Target),
    #[error("--exec native runs only x86-32 and x86-64 code, and only on x86-64 Linux")]
    NotNative,
    #[error(
        "phidiff was built against the system's unicorn {0}, which is too old; \
         build it again with UNICORN_NO_PKG_CONFIG=1 to use the bundled one"
    )]
    OldUnicorn(String),
    #[error("unicorn failed: {0:?}")]
    Unicorn(unicorn_engine::uc_error),
    #[error("cannot map memory for the compiled code: {0}; `ulimit -v` must allow about 800 MiB")]
    Memory(io::Error),
    #[error("the process for native execution failed: {0}")]
    Worker(io::Error),
    #[error("the call makes too many outside calls to run natively")]
    TooManySteps,
    #[error(transparent)]
    Load(#[from] LoadError),
}

impl From<unicorn_engine::uc_error> for ExecError {
    fn from(error: unicorn_engine::uc_error) -> Self {
        Self::Unicorn(error)
    }
}

/// A verdict, and the engine whose verdict it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checked {
    pub engine: EngineKind,
    pub verdict: Verdict,
}

/// Runs one target's code. It is costly to make, so each thread should keep its own.
pub struct Executor {
    isa: &'static Isa,
    choice: ExecKind,
    /// The first of the chosen engines.
    first: EngineKind,
    engines: Engines,
    sample: SignalSample,
    steps: Vec<HarnessStep>,
}

impl Executor {
    pub fn new(target: Target, choice: ExecKind) -> Result<Self, ExecError> {
        let isa = Isa::of(target).ok_or(ExecError::CompileOnly(target))?;
        let (first, mut engines) = (choice.engines()[0], Engines::new(isa));
        engines.get(first)?;
        Ok(Self { isa, choice, first, engines, sample: SignalSample::default(), steps: Vec::new() })
    }

    pub fn set_signal_sample(&mut self, sample: SignalSample) {
        self.sample = sample;
    }

    /// Runs the reference's conclusive calls on `code`, which was compiled from its module.
    pub fn check(&mut self, reference: &Reference, code: &Code) -> Result<Checked, ExecError> {
        let checked = self.check_as_placed(reference, code).or_else(|error| {
            Ok::<_, ExecError>(Checked {
                engine: self.first,
                verdict: global_alignment::unlinkable(reference, error)?,
            })
        })?;
        if checked.verdict != Verdict::Agrees {
            return Ok(checked);
        }
        Ok(self.check_global_alignment(reference, code, checked.engine)?.unwrap_or(checked))
    }

    /// The same with the globals only where `reference` has them.
    fn check_as_placed(
        &mut self,
        reference: &Reference,
        code: &Code,
    ) -> Result<Checked, ExecError> {
        let image = &Image::load(self.isa, reference, code)?;
        let comparison =
            Comparison::new(self.isa, code.abi, reference, image, self.sample, &mut self.steps);
        let mut arbiter =
            Arbiter { choice: self.choice, engines: &mut self.engines, comparison, image };
        let mut checked = arbiter.decide(self.first)?;
        if let (Verdict::Differs(_), Some(global)) = (&checked.verdict, &image.ambiguous_global) {
            checked.verdict = Verdict::Withheld(format!(
                "the address of @{global} cannot be told apart in the object; \
                 compile each global into its own section, as -data-sections does"
            ));
        }
        Ok(checked)
    }

    /// How many machine instructions the conclusive calls execute, each made once. `None` unless
    /// they all agree with the reference, on an engine that counts.
    pub fn count_instructions(
        &mut self,
        reference: &Reference,
        code: &Code,
    ) -> Result<Option<u64>, ExecError> {
        let image = Image::load(self.isa, reference, code)?;
        let engine = self.engines.get(self.first)?;
        engine.load(&image, Grace::Usual)?;
        let verdict =
            Comparison::new(self.isa, code.abi, reference, &image, self.sample, &mut self.steps)
                .run_once(engine)?;
        Ok(engine.instruction_count().filter(|_| verdict == Verdict::Agrees))
    }
}
