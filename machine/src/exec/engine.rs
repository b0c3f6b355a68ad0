//! What can run machine code, and what each declares of itself.
//!
//! To add an engine, give it a variant of [`EngineKind`], an [`EngineProfile`] and an [`Engine`].
//! Nothing else branches on which one it is.

use phidiff_ir::Case;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::ExecError;
use super::comparison::Comparison;
use super::emulator::{Emulator, RivalWrite};
use super::harness::signals::SignalSample;
use super::harness::step::{FailedStep, HarnessStep};
use super::native::Native;
use crate::loader::Image;
use crate::targets::Isa;
use crate::{Aspect, Verdict};

/// The user's choice of what runs machine code.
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
    /// For each program, the first engine that can be trusted with its code.
    #[default]
    Auto,
    Unicorn,
    Native,
}

impl ExecKind {
    /// The engines that may give a verdict, the preferred one first.
    pub fn engines(self) -> &'static [EngineKind] {
        match self {
            Self::Auto => EngineKind::VARIANTS,
            Self::Unicorn => &[EngineKind::Unicorn],
            Self::Native => &[EngineKind::Native],
        }
    }

    /// Whether only a real processor gives verdicts, so that its extensions are worth testing.
    pub fn is_processor_only(self) -> bool {
        self.engines().iter().all(|engine| engine.profile().is_processor)
    }

    /// Whether the rival's runs of a generated case are worth interpreting.
    pub fn wants_rival(self, case: &Case) -> bool {
        self.engines().iter().any(|engine| engine.offers(Check::Rival))
            || SignalSample::Dense.includes(case)
    }
}

/// What runs machine code, in the order in which [`ExecKind::Auto`] prefers them.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EngineKind {
    /// The emulator in this process, for every target.
    Unicorn,
    /// The processor, in a confined worker process: x86 code on x86-64 Linux.
    Native,
}

/// A check that not every engine makes on every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Check {
    /// Runs each call against another thread's write. The processor does so for a sample.
    Rival,
    /// Counts the barriers that run. The processor does so for a sample.
    Barriers,
    /// Stops runaway code by counting its blocks. The other engines time it.
    BlockCount,
}

impl Check {
    /// The check without which an engine cannot refute a difference in this aspect.
    pub(super) fn needed_for(aspect: Aspect) -> Option<Self> {
        match aspect {
            Aspect::Atomicity => Some(Self::Rival),
            Aspect::Barrier => Some(Self::Barriers),
            Aspect::Result
            | Aspect::Memory
            | Aspect::OutsideCall
            | Aspect::Fault
            | Aspect::Runaway
            | Aspect::PreservedRegister
            | Aspect::StackPointer
            | Aspect::BelowStack
            | Aspect::Overlap
            | Aspect::MemoryAtCall
            | Aspect::GlobalAlignment
            | Aspect::ConstantWrite
            | Aspect::CallerStack
            | Aspect::X87Stack
            | Aspect::X87Rounding
            | Aspect::Extension => None,
        }
    }
}

/// What an engine declares of itself.
pub(super) struct EngineProfile {
    /// What messages call it.
    pub noun: &'static str,
    /// Whether it is a real processor, which no emulator overrules.
    pub is_processor: bool,
    pub checks: &'static [Check],
    /// Fails if this host has no such engine for the target.
    pub open: fn(&'static Isa) -> Result<Box<dyn Engine>, ExecError>,
}

impl EngineKind {
    pub(super) fn profile(self) -> EngineProfile {
        match self {
            Self::Unicorn => EngineProfile {
                noun: "unicorn",
                is_processor: false,
                checks: &[Check::Rival, Check::Barriers, Check::BlockCount],
                open: |isa| Ok(Box::new(Emulator::new(isa)?)),
            },
            Self::Native => EngineProfile {
                noun: "this processor",
                is_processor: true,
                checks: &[],
                open: |isa| Ok(Box::new(Native::new(isa)?)),
            },
        }
    }

    pub(super) fn offers(self, check: Check) -> bool {
        self.profile().checks.contains(&check)
    }

    /// Why there is no verdict, when the engine's was [`Verdict::Unfit`].
    pub fn refusal(self, needed: &str) -> String {
        format!("the code needs {needed}, which {} cannot run", self.profile().noun)
    }
}

/// How much time beyond its budget code gets from an engine that times it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Grace {
    /// The code is known to exceed its budget of blocks.
    Short,
    #[default]
    Usual,
    /// Enough that no stall of the machine passes for a runaway.
    Long,
}

/// The first step that failed, and the snapshots that were taken before it.
pub(super) type HarnessReport<'a> = (Option<FailedStep>, &'a [u8]);

/// Something that the harness can run code on.
pub(super) trait Engine {
    fn load(&mut self, image: &Image, grace: Grace) -> Result<(), ExecError>;

    /// Runs steps that take at most `snapshots` snapshots, on the image that was loaded last.
    fn run_harness(
        &mut self,
        image: &Image,
        steps: &[HarnessStep],
        snapshots: usize,
    ) -> Result<HarnessReport<'_>, ExecError>;

    /// Loads the image, and makes every check that the engine offers on every call.
    fn check(
        &mut self,
        comparison: &mut Comparison,
        image: &Image,
        grace: Grace,
    ) -> Result<Verdict, ExecError>;

    /// Sets what the rival does in the runs that follow.
    fn set_rival(&mut self, write: Option<RivalWrite>);

    /// At how many moments of the last run the rival could have written.
    fn rival_moments(&self) -> usize;

    /// Whether, since the image was loaded, code has run in which a processor could find something
    /// wrong that this engine does not.
    fn may_hide_faults(&self) -> bool {
        false
    }

    /// How many instructions have run since the image was loaded, if the engine counts them.
    fn instruction_count(&self) -> Option<u64> {
        None
    }
}

/// One target's engines. Each is opened when it is first needed.
pub(super) struct Engines {
    isa: &'static Isa,
    open: [Option<Box<dyn Engine>>; EngineKind::VARIANTS.len()],
}

impl Engines {
    pub fn new(isa: &'static Isa) -> Self {
        Self { isa, open: Default::default() }
    }

    pub fn get(&mut self, kind: EngineKind) -> Result<&mut dyn Engine, ExecError> {
        let slot = &mut self.open[kind as usize];
        let engine = slot.take().map_or_else(|| (kind.profile().open)(self.isa), Ok)?;
        Ok(&mut **slot.insert(engine))
    }

    /// The first engine that is `wanted` and that this host has for the target.
    pub fn find(&mut self, wanted: impl Fn(EngineKind) -> bool) -> Option<EngineKind> {
        EngineKind::VARIANTS.iter().copied().find(|kind| wanted(*kind) && self.get(*kind).is_ok())
    }
}
