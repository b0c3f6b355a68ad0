//! Why a call or a program gets no verdict.

pub use phidiff_ir::Site;

use super::map::MAX_GLOBAL_BYTES;

/// The most steps that one call may take. An instruction is one step, and so is each 16 bytes
/// that it allocates, fills or copies.
pub const MAX_STEPS: u64 = 4_000_000;
/// The most stack that one call may use: its allocas, and a slot for each value of each frame.
pub const MAX_STACK_BYTES: u64 = 4 << 20;
/// The most calls to declared functions that one call may make.
pub const MAX_DECLARED_CALLS: usize = 50_000;

/// Why the interpreter cannot run a program at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("@{0} takes the globals past the limit of {limit} MiB", limit = MAX_GLOBAL_BYTES >> 20)]
    GlobalMemory(String),
    #[error("@{0} is a C library function that phidiff does not model")]
    LibraryFunction(String),
    #[error("@{0} has the name of a C library function, so a compiler may not call this one")]
    LibraryName(String),
    #[error("@{0} is only declared, and its signature has no stable calling convention")]
    DeclaredSignature(String),
    #[error("@{0} has a lifetime marker on something that is not an alloca")]
    LifetimeMarker(String),
    #[error("@{0} is an amdgcn kernel or uses its intrinsics, which only --target amdgcn takes")]
    Kernel(String),
}

/// Why one call has no expected observation.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::IntoStaticStr,
)]
pub enum Reason {
    #[strum(to_string = "branch on an unknown value")]
    UnknownBranch,
    #[strum(to_string = "unknown address or length")]
    UnknownAddress,
    #[strum(to_string = "divisor is zero or unknown")]
    BadDivisor,
    #[strum(to_string = "division may overflow")]
    DivisionOverflow,
    #[strum(to_string = "access outside its object")]
    OutOfBounds,
    #[strum(to_string = "misaligned access")]
    Misaligned,
    #[strum(to_string = "store to a constant")]
    ReadOnly,
    #[strum(to_string = "use of stack memory outside its lifetime")]
    DeadObject,
    #[strum(to_string = "overlapping memcpy")]
    Overlap,
    #[strum(to_string = "call to something that is not a function")]
    BadCallee,
    #[strum(to_string = "call with the wrong signature")]
    SignatureMismatch,
    #[strum(to_string = "reached unreachable")]
    Unreachable,
    #[strum(to_string = "an attribute or assumption may not hold")]
    BrokenPromise,
    #[strum(to_string = "outcome depends on whether a weak cmpxchg fails")]
    WeakExchange,
    #[strum(to_string = "step budget exhausted")]
    StepLimit,
    #[strum(to_string = "stack limit exceeded")]
    StackLimit,
    #[strum(to_string = "too many outside calls")]
    DeclaredCallLimit,
    #[strum(to_string = "the target is compiled but not run")]
    NotRun,
}

/// A call that is neither a pass nor a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Inconclusive {
    pub reason: Reason,
    /// Where the run stopped, if one instruction stopped it.
    pub site: Option<Site>,
}

impl From<Reason> for Inconclusive {
    fn from(reason: Reason) -> Self {
        Self { reason, site: None }
    }
}
