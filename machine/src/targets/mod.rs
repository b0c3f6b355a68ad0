//! What differs between targets: calling conventions, registers and relocations.

mod aarch64;
mod aarch64_relocations;
mod fixup;
mod placement;
mod riscv64;
mod x86_32;
mod x86_64;

use phidiff_ir::{Extension, Target, Type};
use unicorn_engine::{Arch, Mode};

pub use fixup::FixupError;
pub(crate) use fixup::{Fixup, Tables};
pub(crate) use placement::{Cursor, Placement, Slot};

/// All that the loader and the executors know of one target.
pub(crate) struct Isa {
    pub target: Target,
    /// The integer registers, in the order of [`Slot::Int`].
    pub int_names: &'static [&'static str],
    /// How many vector or floating registers there are, and what precedes their numbers.
    pub vectors: (u8, &'static str),
    pub stack_pointer: u8,
    /// How many bytes below the stack pointer a signal leaves alone.
    pub red_zone: u8,
    /// Where a function finds its return address.
    pub return_address: Slot,
    /// The registers that a call preserves, one bit each. Of a vector register it keeps 64 bits.
    pub preserved_ints: u32,
    pub preserved_vectors: u32,
    /// The condition flags, which hold noise at a call and after one.
    pub condition_flags: u64,
    /// What [`Slot::Modes`] holds as a process starts, and must hold at every call and return.
    pub modes: Modes,
    /// Places the result. It goes before the arguments, since it may need a hidden one.
    pub result: fn(&mut Cursor, Type) -> Placement,
    pub argument: fn(&mut Cursor, Type) -> Placement,
    pub extension: ExtensionRules,
    /// Whether these bytes start with an instruction that `llvm.trap` becomes.
    pub is_trap: fn(&[u8]) -> bool,
    pub relocate: fn(&mut Fixup) -> Result<(), FixupError>,
    pub unicorn: UnicornModel,
}

/// The control registers that a function must leave as it found them.
pub(crate) struct Modes {
    pub name: &'static str,
    pub default: u64,
}

/// To how many bits a `signext` or `zeroext` integer is extended, as LLVM's own callers and callees
/// do it. The harness demands that much and gives no more.
pub(crate) struct ExtensionRules {
    pub in_register: u32,
    pub on_stack: u32,
    pub of_result: u32,
    /// For an `i1` from the harness that has no attribute.
    pub given_bool: u32,
    /// How a narrow result of the run-time library is extended.
    pub library: Extension,
}

impl ExtensionRules {
    pub fn bits(&self, slot: Slot, is_result: bool) -> u32 {
        match slot {
            _ if is_result => self.of_result,
            Slot::Stack(_) => self.on_stack,
            _ => self.in_register,
        }
    }
}

/// How unicorn names the target and its registers.
pub(crate) struct UnicornModel {
    pub arch: Arch,
    pub mode: Mode,
    pub cpu: Option<i32>,
    pub int_register: fn(u8) -> i32,
    pub first_vector: i32,
    pub flags: Option<i32>,
    /// The register that holds [`Isa::modes`], where one does.
    pub modes: Option<i32>,
    pub program_counter: i32,
    /// What a new engine lacks of the state in which a process starts.
    pub initial_state: &'static [(i32, u64)],
}

impl Isa {
    /// `None` for a target whose code is never run.
    pub fn of(target: Target) -> Option<&'static Self> {
        match target {
            Target::X86_32 => Some(&x86_32::ISA),
            Target::X86_64 => Some(&x86_64::ISA),
            Target::Aarch64 => Some(&aarch64::ISA),
            Target::Riscv64 => Some(&riscv64::ISA),
            Target::Amdgcn => None,
        }
    }

    pub fn is_x86(&self) -> bool {
        matches!(self.target, Target::X86_32 | Target::X86_64)
    }

    pub fn word_bits(&self) -> u32 {
        self.target.pointer_bits()
    }

    /// Where a value of `bits` bits in `slot` must have 32 ones above it, as a `float` in a riscv
    /// floating register must.
    pub fn nan_box(&self, slot: Slot, bits: u32) -> Option<Slot> {
        match (self.target, slot, bits) {
            (Target::Riscv64, Slot::Vector { register, byte: 0 }, 32) => {
                Some(Slot::Vector { register, byte: 4 })
            }
            _ => None,
        }
    }

    /// The low four bits of the stack pointer as a function starts.
    pub fn stack_residue(&self) -> u64 {
        u64::from(self.pushed_bytes()).wrapping_neg() % 16
    }

    /// How many bytes a call instruction pushes.
    pub fn pushed_bytes(&self) -> u32 {
        if self.is_x86() { self.word_bits() / 8 } else { 0 }
    }
}

/// The set of register numbers in these inclusive ranges.
const fn register_set(mut ranges: &[(u32, u32)]) -> u32 {
    let mut set = 0;
    while let [(first, last), rest @ ..] = ranges {
        set |= (u32::MAX << *first) & (u32::MAX >> (31 - *last));
        ranges = rest;
    }
    set
}

/// The register numbers in a set.
pub(crate) fn members(mut set: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u8)?;
        set &= set - 1;
        Some(lowest)
    })
}
