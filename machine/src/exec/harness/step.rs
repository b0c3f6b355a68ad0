//! The harness's steps, and how one fails.
//!
//! Steps are plain data, so they can be copied to another process that knows nothing of the IR.

use phidiff_oracle::{StackAddress, VisibleWord};

use super::noise::Noise;
use super::signals::Signals;
use crate::exec::Fault;
use crate::targets::Slot;

#[derive(Clone, Copy, Debug)]
pub enum HarnessStep {
    /// Starts a call afresh. Code that runs more than `budget` blocks is a runaway.
    Start { noise: Noise, entry: u32, stack_pointer: u32, budget: u64, signals: Signals },
    /// Makes these pages of the data read-only for this call.
    Protect { start: u32, end: u32 },
    /// Has every callee leave this set of integer registers alone, for this call.
    Reserve(u32),
    /// Sets the low `bits` bits of a slot, and leaves the noise above them.
    Write { slot: Slot, bits: u8, value: u64 },
    /// Makes [`Slot::Pointee`] relative to this address.
    Point(u32),
    /// Makes it relative to the address that this slot holds.
    Follow(Slot),
    /// Runs, serving library calls, until the code reaches the harness. It must do so at `exit`.
    RunTo { exit: u32 },
    /// Runs in the same way until the code traps.
    RunToTrap,
    /// Checks the low `bits` bits of a slot.
    Expect { slot: Slot, bits: u8, value: Expected, role: SlotRole },
    /// Makes [`Slot::Pointee`] relative to the stack object of this number, or else to the globals.
    PointAt(Option<u8>),
    /// Learns from a slot where a stack object is, and checks its alignment. If that was known
    /// already, checks that the slot agrees.
    Locate { slot: Slot, address: StackAddress },
    /// Checks a word of a stack object that was located, or of the globals.
    ExpectVisible(VisibleWord),
    /// Checks that the stack from `start` to `end` still holds its noise.
    ExpectIntact { start: u32, end: u32 },
    /// Checks that at least so many barriers ran since the last `RunTo` began.
    ExpectBarriers(u32),
    /// Returns from a call to a declared function, having spoiled all that a callee may.
    Leave { argument_bytes: u32 },
    /// Copies out the globals.
    Snapshot,
}

#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Bits(u64),
    Nan,
}

/// What a checked slot holds. Only the report of a difference needs to know.
#[derive(Clone, Copy, Debug)]
pub enum SlotRole {
    /// A lane of the result, or of an argument to a declared function.
    Lane {
        argument: Option<u16>,
        lane: u8,
    },
    /// The same, with the bits that `signext` or `zeroext` defines.
    Extension {
        argument: Option<u16>,
    },
    /// The ones above a `float` in a floating register.
    NanBox {
        argument: Option<u16>,
    },
    PreservedRegister,
    ReservedRegister,
    StackPointer,
    StackAlignment,
    X87Depth,
    X87Rounding,
    Modes,
}

/// The first step that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FailedStep {
    pub step: usize,
    /// Where the code had got to.
    pub pc: u64,
    pub found: Found,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// What the step saw in place of what it expected: bits, an address or a count.
    Value(u64),
    Fault(Fault),
}

impl From<Fault> for Found {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}
