//! Where things lie in the guest's address space, which is the same on every target and executor.

use std::ops::Range;

pub const PAGE: u64 = 4096;

use phidiff_oracle::GLOBALS_BASE;

/// The globals, followed by whatever other writable data the code has.
pub const DATA: Range<u64> = GLOBALS_BASE..GLOBALS_BASE + (32 << 20);

/// Control comes back to the harness by arriving at one of these addresses. See [`Exit`].
pub const EXITS: Range<u64> = DATA.end + (16 << 20)..CODE.start;

/// Instructions, then constants. An aarch64 call reaches [`EXITS`] from anywhere in here.
pub const CODE: Range<u64> = GLOBALS_BASE + (49 << 20)..GLOBALS_BASE + (112 << 20);

/// Sixteen times what the interpreter allows, to leave room for spills and alignment.
pub const STACK: Range<u64> = GLOBALS_BASE + (192 << 20)..GLOBALS_BASE + (256 << 20);

/// Everything, with the unmapped gaps.
pub const GUEST: Range<u64> = DATA.start..STACK.end + PAGE;

/// The distance between exits, which leaves room for one instruction.
pub const EXIT_STRIDE: u64 = 8;

/// The exits before the first declared function's.
const RESERVED_EXITS: u64 = 1024;

/// As many as there are exits for, with some room to spare at the end.
pub const MAX_FUNCTIONS: usize = 130_000;

/// A place where compiled code leaves for the harness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The return address of the call under test.
    Return,
    /// A run-time library function, by its index in the library.
    Library(usize),
    /// A function that is only declared, by its index in the module.
    Declared(usize),
}

impl Exit {
    pub fn address(self) -> u64 {
        let slot = match self {
            Self::Return => 0,
            Self::Library(index) => 1 + index as u64,
            Self::Declared(index) => RESERVED_EXITS + index as u64,
        };
        EXITS.start + slot * EXIT_STRIDE
    }

    pub fn at(address: u64) -> Option<Self> {
        if !EXITS.contains(&address) || !address.is_multiple_of(EXIT_STRIDE) {
            return None;
        }
        Some(match (address - EXITS.start) / EXIT_STRIDE {
            0 => Self::Return,
            slot @ 1..RESERVED_EXITS => Self::Library(slot as usize - 1),
            slot => Self::Declared((slot - RESERVED_EXITS) as usize),
        })
    }
}

pub const fn size(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}

/// The whole pages that hold these addresses.
pub fn pages_of(range: Range<u64>) -> Range<u64> {
    page_of(range.start)..range.end.next_multiple_of(PAGE)
}

pub fn page_of(address: u64) -> u64 {
    address & !(PAGE - 1)
}
