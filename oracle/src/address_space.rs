//! Where things lie in the guest's address space, which is the same on every target and executor.

use std::ops::Range;

/// Where the memory map may put globals, with their padding.
pub const GLOBAL_ADDRESSES: Range<u64> = 0x1000_0000..0x2000_0000;

/// The most bytes of `alloca` that the interpreter may have live at once. The machine's stack is
/// several times as large, to leave room for spills.
pub const MAX_ALLOCA_BYTES: u64 = 8 << 20;

/// The deepest nesting of calls that the interpreter may follow.
pub const MAX_CALL_DEPTH: usize = 1000;
