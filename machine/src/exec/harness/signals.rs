//! Signals, which find code that keeps live data below its stack pointer.
//!
//! A real signal may arrive between any two instructions, and its handler overwrites what lies
//! below the stack pointer and its red zone. So calls that have agreed are run again, and before
//! each instruction that memory gets its noise back. unicorn does this from a hook on every
//! instruction, and the native worker by single-stepping. Only a changed outcome is a finding, so a
//! stack probe or a dead load is none.
//!
//! Such a run costs several ordinary ones. A user's file always gets it, and so do a case without
//! noise and short code from a slow compiler. Of other cases a sample does, chosen by their noise.
//! Reduction only shortens the code and clears the noise, so it cannot take a case out of the sample.

use phidiff_ir::{Case, Function};

use crate::exec::GuestMemory;
use crate::loader::Image;
use crate::targets::Isa;

/// How many of the longer cases with noise are run with signals, and on the processor have their
/// barriers and their rival checked: one in this many.
#[derive(Clone, Copy, Debug, Default)]
pub enum SignalSample {
    /// For a fast compiler, beside which running the code takes most of the time.
    Sparse = 128,
    #[default]
    Dense = 4,
    /// For a user's files, each of which gets every check in full.
    All = 1,
}

impl SignalSample {
    /// Whether the case's noise puts it in the sample.
    pub(crate) fn includes(self, case: &Case) -> bool {
        case.noise.is_multiple_of(self as u64)
    }

    /// Whether the case gets the costly checks in full, and not a campaign's share of them.
    pub(crate) fn is_thorough(self, case: &Case) -> bool {
        matches!(self, Self::All) || case.noise == 0
    }

    /// Whether this code of the case is to be run one instruction at a time.
    pub(crate) fn chooses(self, case: &Case, image: &Image) -> bool {
        match self {
            Self::Sparse | Self::All => self.includes(case),
            Self::Dense => self.includes(case) || image.text_size <= SHORT_TEXT,
        }
    }
}

/// The most bytes of instructions in code that counts as short.
const SHORT_TEXT: usize = 384;

/// The time for signals, shared among the calls, of a sampled case and of a thorough one.
const SAMPLED_NANOS: u32 = 1_000_000;
const THOROUGH_NANOS: u32 = 20_000_000;
/// Enough for the slower executor to go as far as the faster one went.
const CONFIRMING_NANOS: u32 = 40 * THOROUGH_NANOS;

/// How much stack a handler uses.
const HANDLER_STACK: u64 = 16 << 10;

/// The signals of one run. The default is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signals {
    /// How long to spend on them. No clock is read: each executor has a fixed cost for a signal.
    nanos: u32,
    red_zone: u8,
    /// The start and end of code that has no red zone, though the rest has.
    exposed: (u32, u32),
}

impl Signals {
    /// The signals for each of a case's `runs` runs, for as many rounds as it is to have.
    pub fn of(
        isa: &Isa,
        case: &Case,
        image: &Image,
        sample: SignalSample,
        runs: usize,
    ) -> Vec<Self> {
        if !sample.chooses(case, image) {
            return Vec::new();
        }
        let nanos = if sample.is_thorough(case) { THOROUGH_NANOS } else { SAMPLED_NANOS };
        let plain =
            Self { nanos: nanos / runs.max(1) as u32, red_zone: isa.red_zone, exposed: (0, 0) };
        let defined = || case.module.functions.iter().filter(|(_, it)| it.body.is_some());
        let has_none = |it: &Function| it.hints.iter().any(|hint| hint == "noredzone");
        if isa.red_zone == 0 || defined().all(|(_, it)| has_none(it)) {
            return vec![Self { red_zone: 0, ..plain }];
        }
        // A function without a symbol could be taken for the end of another.
        let is_mapped = defined().all(|(id, _)| image.functions[id].is_some());
        let exposed =
            defined().filter(|(_, it)| is_mapped && has_none(it)).filter_map(|(id, _)| {
                let start = image.functions[id]?;
                let later = image.text_symbols.iter().copied().filter(|address| *address > start);
                Some((start as u32, later.min().unwrap_or(image.text().end) as u32))
            });
        let rounds: Vec<_> = exposed.map(|exposed| Self { exposed, ..plain }).collect();
        if rounds.is_empty() { vec![plain] } else { rounds }
    }

    /// The signals for a second opinion on one call.
    pub fn confirming(self) -> Self {
        Self { nanos: CONFIRMING_NANOS, ..self }
    }

    /// These signals on an executor that takes `cost` nanoseconds for each.
    pub fn pending(self, cost: u32) -> PendingSignals {
        let Self { nanos, red_zone, exposed } = self;
        PendingSignals { count: nanos / cost, red_zone, exposed, last_top: u64::MAX }
    }
}

/// The signals that are still to come in a run, one before each of its next instructions.
#[derive(Clone, Copy, Default)]
pub struct PendingSignals {
    count: u32,
    red_zone: u8,
    exposed: (u32, u32),
    /// Where the last one started to overwrite.
    last_top: u64,
}

impl PendingSignals {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Overwrites what the next signal would, and all that was freed since the last.
    pub fn deliver(&mut self, memory: &GuestMemory, pc: u64, stack_pointer: u64) {
        let is_exposed = (self.exposed.0..self.exposed.1).contains(&(pc as u32));
        let top = stack_pointer.saturating_sub(if is_exposed { 0 } else { self.red_zone.into() });
        memory.spoil_stack(top.min(self.last_top).saturating_sub(HANDLER_STACK)..top);
        (self.count, self.last_top) = (self.count.saturating_sub(1), top);
    }
}
