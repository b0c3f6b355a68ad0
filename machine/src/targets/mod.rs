//! One record for each target, [`Isa`], with all that the loader, the harness and the executors know
//! of it. No other part of this crate asks which target it has.
//!
//! A target's module fills every field, so a new one inherits nothing by accident:
//!
//! - its registers and calling convention, which the harness follows and checks;
//! - its [`ElfModel`]: which objects are its own, and their relocations;
//! - its [`InstructionSet`], for telling a compiler's fault from an executor's limit;
//! - its [`UnicornModel`]: how the emulator is set up, what it gets wrong, and what makes up for it.
//!
//! Byte order, pointer width and data layout are in the record of [`Target`] itself.

mod aarch64;
mod defined_bits;
mod fixup;
mod instructions;
mod placement;
mod riscv64;
pub(crate) mod x86;

use object::Architecture;
use object::elf::RelocationType;
use phidiff_ir::{ByteOrder, Extension, Target, Type};

pub use defined_bits::{DefinedBits, c_can_call};
pub use fixup::FixupError;
pub(crate) use fixup::{Fixup, Tables};
pub(crate) use instructions::{CodeAt, InstructionSet};
pub(crate) use placement::{Cursor, Placement, Slot};

use crate::exec::emulator::UnicornModel;

pub(crate) struct Isa {
    pub target: Target,
    /// The integer registers, in the order of [`Slot::Int`].
    pub int_names: &'static [&'static str],
    /// How many vector or floating registers there are, and what precedes their numbers.
    pub vectors: (u8, &'static str),
    pub stack_pointer: u8,
    /// What the stack pointer is a multiple of before a call: a power of two, up to 64.
    pub stack_align: u64,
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
    /// Whether C passes a vector where LLVM IR does.
    pub passes_vectors_as_c: bool,
    /// Whether a `float` in a floating register must have 32 ones above it.
    pub boxes_floats: bool,
    /// Whether there is an x87 stack, which must be empty at calls and hold only the result after.
    pub has_x87: bool,
    /// Whether each `seq_cst` store and fence must run an instruction that counts as a barrier.
    pub needs_barriers: bool,
    /// It need not be that of data: aarch64's instructions are always little-endian.
    pub instruction_order: ByteOrder,
    pub instructions: InstructionSet,
    pub elf: ElfModel,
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

pub(crate) struct ElfModel {
    pub architecture: Architecture,
    /// The convention for floats that an object must follow, where its header states one.
    pub float_abi: Option<FloatAbi>,
    pub relocate: fn(&mut Fixup) -> Result<(), FixupError>,
    /// How far beyond its symbol and addend a relocation of this type really points, at least.
    pub bias: fn(RelocationType) -> u64,
}

/// An object follows the convention `name` if its header's flags under `mask` are `value`.
pub(crate) struct FloatAbi {
    pub name: &'static str,
    pub mask: u32,
    pub value: u32,
}

impl Isa {
    /// `None` for a target whose code is never run.
    pub fn of(target: Target) -> Option<&'static Self> {
        match target {
            Target::X86_32 => Some(&x86::x86_32::ISA),
            Target::X86_64 => Some(&x86::x86_64::ISA),
            Target::Aarch64 => Some(&aarch64::ISA),
            Target::Riscv64 => Some(&riscv64::ISA),
            Target::Amdgcn => None,
        }
    }

    pub fn code_at<'a>(&'a self, bytes: &'a [u8], address: u64) -> CodeAt<'a> {
        CodeAt { isa: self, bytes, address }
    }

    pub fn word_bits(&self) -> u32 {
        self.target.pointer_bits()
    }

    /// Where a value of `bits` bits in `slot` must have 32 ones above it.
    pub fn nan_box(&self, slot: Slot, bits: u32) -> Option<Slot> {
        match (self.boxes_floats, slot, bits) {
            (true, Slot::Vector { register, byte: 0 }, 32) => {
                Some(Slot::Vector { register, byte: 4 })
            }
            _ => None,
        }
    }

    /// The remainder of the stack pointer by its alignment as a function starts.
    pub fn stack_residue(&self) -> u64 {
        u64::from(self.pushed_bytes()).wrapping_neg() & (self.stack_align - 1)
    }

    /// How many bytes a call instruction pushes.
    pub fn pushed_bytes(&self) -> u32 {
        if matches!(self.return_address, Slot::Stack(_)) { self.word_bits() / 8 } else { 0 }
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
