//! Runs compiled code and compares it with the reference.
//!
//! The `plan` turns a call and its expected outcome into a `script`. The `player` plays that on
//! either engine, the `emulator` or the `native` worker, and `describe` words the first miss.

// Guest memory, unicorn's C interface and the native worker need raw pointers.
#![allow(unsafe_code)]

mod budget;
mod describe;
mod emulator;
mod fault;
mod memory;
#[cfg_attr(not(all(target_arch = "x86_64", target_os = "linux")), path = "native/absent.rs")]
mod native;
mod noise;
mod plan;
mod player;
mod registers;
mod script;
mod session;
mod trust;
mod x86;
mod x87;

use std::io;

use phidiff_ir::Target;
use serde::{Deserialize, Serialize};

use self::emulator::Emulator;
pub(crate) use self::fault::{Cause, Fault};
pub(crate) use self::memory::GuestMemory;
use self::native::Native;
pub(crate) use self::registers::{DEFAULT_MXCSR, DEFAULT_X87_CONTROL};
use self::script::{Miss, Step};
use self::session::Session;
use crate::loader::{Image, LoadError};
use crate::targets::Isa;
use crate::{Aspect, Code, Reference, Verdict};

/// What executes machine code.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ExecKind {
    /// The emulator, for every target.
    #[default]
    Unicorn,
    /// The processor, in a confined worker process: x86 code on x86-64 Linux.
    Native,
}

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
    #[error("cannot map memory for the compiled code: {0}")]
    Memory(io::Error),
    #[error("the process for native execution failed: {0}")]
    Worker(io::Error),
    #[error("the call makes too many outside calls to run natively")]
    ScriptTooLong,
    #[error(transparent)]
    Load(#[from] LoadError),
}

impl From<unicorn_engine::uc_error> for ExecError {
    fn from(error: unicorn_engine::uc_error) -> Self {
        Self::Unicorn(error)
    }
}

/// The first step that failed, and the snapshots that were taken before it.
type Played<'a> = (Option<Miss>, &'a [u8]);

/// Something that plays scripts.
trait Engine {
    fn load(&mut self, image: &Image) -> Result<(), ExecError>;

    /// Plays steps that take at most `snapshots` snapshots, on the image that was loaded last.
    fn play(
        &mut self,
        image: &Image,
        steps: &[Step],
        snapshots: usize,
    ) -> Result<Played<'_>, ExecError>;
}

/// Runs one target's code. It is costly to make, so each thread should keep its own.
pub struct Executor {
    isa: &'static Isa,
    kind: ExecKind,
    engines: Engines,
    steps: Vec<Step>,
}

/// Each engine is made when it is first needed.
#[derive(Default)]
struct Engines {
    emulator: Option<Emulator>,
    native: Option<Native>,
}

impl Engines {
    fn emulator(&mut self, isa: &'static Isa) -> Result<&mut Emulator, ExecError> {
        let emulator = self.emulator.take().map_or_else(|| Emulator::new(isa), Ok)?;
        Ok(self.emulator.insert(emulator))
    }

    fn native(&mut self, isa: &'static Isa) -> Result<&mut Native, ExecError> {
        let native = self.native.take().map_or_else(|| Native::new(isa), Ok)?;
        Ok(self.native.insert(native))
    }

    fn get(&mut self, isa: &'static Isa, kind: ExecKind) -> Result<&mut dyn Engine, ExecError> {
        Ok(match kind {
            ExecKind::Unicorn => self.emulator(isa)?,
            ExecKind::Native => self.native(isa)?,
        })
    }
}

impl Executor {
    pub fn new(target: Target, kind: ExecKind) -> Result<Self, ExecError> {
        let isa = Isa::of(target).ok_or(ExecError::CompileOnly(target))?;
        let mut engines = Engines::default();
        engines.get(isa, kind)?;
        Ok(Self { isa, kind, engines, steps: Vec::new() })
    }

    /// Runs the reference's conclusive calls on `code`, which was compiled from its module.
    ///
    /// A difference is confirmed on the other executor, where that one can run the call.
    pub fn check(&mut self, reference: &Reference, code: &Code) -> Result<Verdict, ExecError> {
        let image = Image::load(self.isa, reference, code)?;
        let mut session = Session::new(self.isa, code.abi, reference, &image, &mut self.steps);
        let verdict = match self.kind {
            ExecKind::Unicorn => emulate(&mut session, self.engines.emulator(self.isa)?, &image)?,
            ExecKind::Native => {
                let native = self.engines.native(self.isa)?;
                native.load(&image)?;
                match session.run(native, None)? {
                    // The processor is only timed, while the emulator counts.
                    Verdict::Differs(timed) if timed.aspect == Aspect::Runaway => {
                        match emulate(&mut session, self.engines.emulator(self.isa)?, &image)? {
                            Verdict::Withheld(_) => Verdict::Differs(timed),
                            counted => counted,
                        }
                    }
                    verdict => verdict,
                }
            }
        };
        let Verdict::Differs(difference) = verdict else { return Ok(verdict) };
        if let Some(global) = &image.doubtful_global {
            return Ok(Verdict::Withheld(format!(
                "the address of @{global} cannot be told apart in the object; \
                 compile each global into its own section, as -data-sections does"
            )));
        }
        let mut second_opinion = || {
            let engine: &mut dyn Engine = match self.kind {
                ExecKind::Native => self.engines.emulator(self.isa)?,
                ExecKind::Unicorn => {
                    let native = self.engines.native(self.isa)?;
                    native.expect_runaway(difference.aspect == Aspect::Runaway);
                    native
                }
            };
            engine.load(&image)?;
            session.run(engine, Some(difference.call))
        };
        let is_refuted = trust::is_checkable_by_both(&difference, self.kind)
            && second_opinion().is_ok_and(|verdict| verdict == Verdict::Agrees);
        Ok(if is_refuted {
            trust::refuted(&difference, self.kind)
        } else {
            Verdict::Differs(difference)
        })
    }

    /// How many machine instructions the conclusive calls execute, each made once under unicorn.
    /// `None` unless they all agree with the reference.
    pub fn count_instructions(
        &mut self,
        reference: &Reference,
        code: &Code,
    ) -> Result<Option<u64>, ExecError> {
        let image = Image::load(self.isa, reference, code)?;
        let emulator = self.engines.emulator(self.isa)?;
        emulator.load(&image)?;
        let verdict = Session::new(self.isa, code.abi, reference, &image, &mut self.steps)
            .run_once(emulator)?;
        Ok((verdict == Verdict::Agrees).then(|| emulator.instruction_count()))
    }
}

fn emulate(
    session: &mut Session,
    emulator: &mut Emulator,
    image: &Image,
) -> Result<Verdict, ExecError> {
    let write = session.rival_write();
    emulator.load_with(image, write.map(|it| it.address..it.address + it.size as u64))?;
    match (session.run(emulator, None)?, write) {
        (Verdict::Agrees, Some(write)) => session.run_against(emulator, write),
        (verdict, _) => Ok(verdict),
    }
}
