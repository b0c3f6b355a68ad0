//! What running compiled code against its reference shows.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// Every conclusive call ran as the interpreter says it must.
    Agrees,
    /// The first call that did not.
    Differs(Box<Difference>),
    /// Nothing can be said about the compiler, for the reason given: it dropped the internal
    /// function to be called, say.
    Withheld(String),
    /// The engine cannot be trusted with what the code needs, which is named: "SVE", say.
    Unfit(String),
    /// The emulator differs, as described, where the processor does not. This is never a
    /// compiler's fault.
    EmulatorFault(String),
}

/// One way in which a call's compiled code departs from the reference.
///
/// It prints as "`place`: expected `expected`, got `actual`".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// An index into the case's calls.
    pub call: usize,
    pub aspect: Aspect,
    /// What differs, such as "lane 2 of the result" or "byte 5 of @g".
    pub place: String,
    pub expected: String,
    pub actual: String,
}

/// What a difference is about. It is coarse enough to hold while a case is reduced.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Aspect {
    Result,
    Memory,
    /// The order, callee or arguments of the calls to declared functions.
    /// The name is stored with findings.
    OutsideCall,
    /// The code faulted, or did not trap where it must.
    Fault,
    /// The code ran far beyond the interpreter's steps.
    Runaway,
    /// With the rival's write at some moment, the outcome is none that the interpreter allows.
    Atomicity,
    /// A sequentially consistent store or fence lacks its barrier.
    Barrier,
    PreservedRegister,
    /// The stack pointer after the return, or its alignment at a call or an aarch64 access.
    StackPointer,
    /// The code goes wrong only if a signal overwrites what lies below the stack and its red zone.
    BelowStack,
    /// The caller's stack above the arguments.
    CallerStack,
    X87Stack,
    /// A result in `st(0)` has more range or precision than its type.
    X87Rounding,
    /// The upper bits that the convention defines: of a `signext` or `zeroext` value, or of a
    /// NaN-boxed `float`.
    Extension,
    /// The code calls `memcpy` with ranges that overlap.
    Overlap,
    /// Memory that a call to a declared function could read is wrong at that call, though right in
    /// the end.
    MemoryAtCall,
    /// The object does not align a global as the IR asks, or the code counts on more alignment.
    GlobalAlignment,
    /// The code stores to a `constant` global, though only what is there already.
    ConstantWrite,
}

impl Aspect {
    /// Whether an ordinary caller on one thread is sure to see it.
    pub fn shows_to_any_caller(self) -> bool {
        matches!(
            self,
            Self::Result | Self::Memory | Self::OutsideCall | Self::Fault | Self::Runaway
        )
    }
}

/// The kind of finding that a difference makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DifferenceKind {
    WrongCode,
    /// A broken promise of the calling convention.
    Abi,
}

impl Difference {
    pub fn kind(&self) -> DifferenceKind {
        match self.aspect {
            Aspect::Result
            | Aspect::Memory
            | Aspect::OutsideCall
            | Aspect::Fault
            | Aspect::Runaway
            | Aspect::Atomicity
            | Aspect::Overlap
            | Aspect::MemoryAtCall
            | Aspect::ConstantWrite
            | Aspect::Barrier => DifferenceKind::WrongCode,
            Aspect::PreservedRegister
            | Aspect::StackPointer
            | Aspect::BelowStack
            | Aspect::GlobalAlignment
            | Aspect::CallerStack
            | Aspect::X87Stack
            | Aspect::X87Rounding
            | Aspect::Extension => DifferenceKind::Abi,
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: expected {}, got {}", self.place, self.expected, self.actual)
    }
}
