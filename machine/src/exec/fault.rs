//! Why compiled code stopped other than by reaching the harness.

use crate::address_space::page_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u64)]
pub enum Cause {
    Read,
    Write,
    /// A jump to where there is no code.
    Fetch,
    /// A misaligned SSE operand. The processor says no more than "general protection".
    Protection,
    Division,
    /// An instruction that raises an exception: a trap, or one that the executor does not know.
    Instruction,
    /// An instruction that the emulator is known to get wrong.
    Unfit,
    SystemCall,
    Runaway,
    SmashedStack,
    /// A call into the run-time library with values on the x87 stack.
    X87InUse,
    /// A call into the run-time library with control registers that are not at their defaults.
    ChangedModes,
    /// A stack pointer that is not aligned at a call into the run-time library, or as the base of
    /// an access where the processor checks that.
    MisalignedStack,
    /// A call to `memcpy` with ranges that overlap and are not the same.
    Overlap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    /// For a bad access, its page, which is all that every executor can tell.
    pub page: u64,
}

impl Fault {
    pub fn at(cause: Cause, address: u64) -> Self {
        Self { cause, page: page_of(address) }
    }
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        Self { cause, page: 0 }
    }
}
