//! What one call does that can be seen from outside.

use phidiff_ir::{FuncId, Linkage};
use smallvec::SmallVec;

use super::{Coverage, MemoryImage, RunValue};

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Returned(Option<RunValue>),
    /// The program reached `llvm.trap`.
    Trapped,
}

/// A call to a function that is only declared. It returns
/// [`declared_result`](super::declared_result) of its position in the run's list.
#[derive(Clone, Debug, PartialEq)]
pub struct DeclaredCall {
    pub function: FuncId,
    pub args: SmallVec<[RunValue; 1]>,
    /// The stack objects whose addresses the callee is given, each after any that holds it.
    pub addresses: Vec<StackAddress>,
    /// Memory that the callee could read, where a misplaced or missing store would show.
    pub memory: Vec<VisibleWord>,
}

/// How many stack objects that have escaped are followed at once. Each has a number below this.
pub const MAX_ESCAPED: usize = 32;

/// The address of a stack object, as it escapes. Only compiled code can tell where the object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackAddress {
    /// The object's number, from now until another object takes it.
    pub object: u8,
    pub holder: Holder,
    /// Whether the object has just taken that number. If not, the harness knows its address.
    pub is_new: bool,
    /// How far into the object the address points.
    pub offset: u32,
    /// The object's alignment.
    pub align: u32,
}

/// Where a callee finds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Argument(u16),
    /// With the meanings that they have in a [`VisibleWord`].
    Memory {
        object: Option<u8>,
        offset: u32,
    },
}

/// Eight bytes as a call to a declared function finds them, the first in the lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VisibleWord {
    /// The number of the stack object that holds them. `None` for a global.
    pub object: Option<u8>,
    /// From the start of that object, or else from [`GLOBALS_BASE`](super::GLOBALS_BASE).
    pub offset: u32,
    /// Zero where not known.
    pub bits: u64,
    pub known: u64,
}

/// All that is observed of a call.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub ending: Ending,
    /// `None` after a trap, because a compiler may drop the stores before one.
    pub memory: Option<MemoryImage>,
    pub declared_calls: Vec<DeclaredCall>,
}

impl Observation {
    pub fn result(&self) -> Option<&RunValue> {
        match &self.ending {
            Ending::Returned(result) => result.as_ref(),
            Ending::Trapped => None,
        }
    }

    /// Whether there is more to compare than that the call returns and harms nothing.
    pub fn observes_anything(&self) -> bool {
        self.result().is_some_and(RunValue::is_compared)
            || !self.declared_calls.is_empty()
            || self.memory.as_ref().is_none_or(MemoryImage::has_defined_change)
    }
}

/// An executed instruction that needs a full barrier on x86.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// How many calls to declared functions came before it.
    pub declared_calls: usize,
    pub kind: BarrierKind,
    /// Whether, before the next barrier, comes an access that not even an optimiser may delete: to
    /// an external variable, and either atomic or a store that changes it.
    pub precedes_lasting_access: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierKind {
    Fence,
    /// A `seq_cst` store to a global of this linkage.
    Store(Linkage),
}

/// A conclusive call.
#[derive(Clone, Debug)]
pub struct Run {
    pub observation: Observation,
    pub steps: u64,
    /// An estimate of the most stack in use. Compiled code may need a few times as much.
    pub stack_bytes: u64,
    pub coverage: Coverage,
    /// In the order of execution.
    pub barriers: Vec<Barrier>,
    /// One run for each place between instructions at which the case's rival can write, the last
    /// being after the call's final access. Empty if the call is not to be run against the rival:
    /// there is none, the call leaves its cell alone or uses it other than atomically at its
    /// width, there are too many places, or some place makes the call inconclusive.
    pub rival_runs: Vec<Run>,
}
