//! Where a calling convention puts a value.

use phidiff_ir::{Scalar, Type};

use super::Isa;
use crate::Abi;

/// A place in the machine that holds up to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Int(u8),
    /// Part of a vector or floating register.
    Vector {
        register: u8,
        byte: u8,
    },
    /// So many bytes above the stack pointer that the callee starts with.
    Stack(u32),
    /// So many bytes into a value that is passed by address.
    Pointee(u32),
    EdxEax,
    /// `st(0)`, as a `float` or a `double`.
    X87Top,
    /// How many values the x87 stack holds.
    X87Depth,
    /// 1 if `st(0)` has more range or precision than a floating type of so many bits, else 0.
    X87Excess(u8),
    /// The control state that no function may leave changed, such as the rounding mode.
    Modes,
}

impl Slot {
    pub const fn vector(register: u8) -> Self {
        Self::Vector { register, byte: 0 }
    }
}

/// The slots of a value's lanes. An `i128` counts as two lanes of 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// A scalar, or lanes that share the 16 bytes from this slot on equally.
    Whole(Slot),
    /// Up to four lanes, each with its own slot.
    Split([Slot; 4]),
    /// In memory whose address is in `pointer`, with `stride` bytes for each lane.
    Behind { pointer: Slot, stride: u32 },
}

impl Placement {
    /// Gives each of `lanes` lanes the next slot.
    pub fn split(lanes: usize, mut next: impl FnMut() -> Slot) -> Self {
        let mut slots = [next(); 4];
        slots[1..lanes].fill_with(next);
        Self::Split(slots)
    }

    /// The slot of one of a value's `lanes` lanes.
    pub fn lane(self, lane: usize, lanes: usize) -> Slot {
        let offset = lane * 16 / lanes;
        match self {
            Self::Whole(Slot::Vector { register, .. }) => {
                Slot::Vector { register, byte: offset as u8 }
            }
            Self::Whole(Slot::Stack(start)) => Slot::Stack(start + offset as u32),
            Self::Whole(slot) => slot,
            Self::Split(slots) => slots[lane],
            Self::Behind { stride, .. } => Slot::Pointee(lane as u32 * stride),
        }
    }
}

/// How much of the argument registers and stack the values so far have taken.
pub struct Cursor {
    pub abi: Abi,
    pub ints: u8,
    pub vectors: u8,
    /// The size of the arguments on the stack.
    pub stack_bytes: u32,
    pushed_bytes: u32,
}

impl Cursor {
    pub fn new(isa: &Isa, abi: Abi) -> Self {
        Self { abi, ints: 0, vectors: 0, stack_bytes: 0, pushed_bytes: isa.pushed_bytes() }
    }

    /// The next of `registers`, if one is left.
    pub fn int(&mut self, registers: &[u8]) -> Option<Slot> {
        let register = registers.get(usize::from(self.ints))?;
        self.ints += 1;
        Some(Slot::Int(*register))
    }

    /// The next of `count` vector registers from `first` on, if one is left.
    pub fn vector(&mut self, first: u8, count: u8) -> Option<Slot> {
        (self.vectors < count).then(|| {
            self.vectors += 1;
            Slot::vector(first + self.vectors - 1)
        })
    }

    pub fn stack(&mut self, size: u32, align: u32) -> Slot {
        let start = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = start + size;
        Slot::Stack(self.pushed_bytes + start)
    }

    /// The rule that x86-64 and aarch64 share: integers in `ints`, the rest in eight vector
    /// registers, and then the stack. An `i128` comes only to library functions, in registers.
    pub fn registers_then_stack(&mut self, ty: Type, ints: &[u8]) -> Placement {
        let mut int = || self.int(ints).unwrap_or_else(|| self.stack(8, 8));
        match ty {
            Type::I128 => Placement::split(2, int),
            Type::Scalar(Scalar::Int(_) | Scalar::Ptr(_)) => Placement::Whole(int()),
            _ => {
                let size = if ty.is_vector() { 16 } else { 8 };
                Placement::Whole(self.vector(0, 8).unwrap_or_else(|| self.stack(size, size)))
            }
        }
    }

    /// A cursor at the first registers again, for placing a result.
    pub fn restarted(&self) -> Self {
        Self { ints: 0, vectors: 0, stack_bytes: 0, ..*self }
    }
}
