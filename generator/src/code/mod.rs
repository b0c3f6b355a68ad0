//! Straight-line code, one file for each family of instructions.

mod addresses;
mod arithmetic;
mod atomics;
mod calls;
mod compares;
mod conversions;
mod intrinsics;
mod memory;
mod neighbours;
mod stack;
mod vectors;

use phidiff_ir::{Feature, FeatureSet, Flags, Type};

use crate::builder::Builder;
use crate::odds::ODDS;
use crate::theme::Theme;

/// A few instructions that belong together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Snippet {
    Arithmetic,
    Shift,
    Divide,
    Float,
    Convert,
    Compare,
    Select,
    Freeze,
    Lanes,
    Shuffle,
    IntIntrinsic,
    FloatIntrinsic,
    Overflow,
    Idiom,
    Load,
    /// A load of any type from a global that is initialised as that type.
    TypedGlobal,
    Store,
    /// A load, an operation and a store to the same address.
    Update,
    /// A store and a load of any type, through memory that nothing else uses.
    RoundTrip,
    /// A wide value, loaded or stored in pieces.
    Neighbours,
    /// `memcpy`, `memmove` or `memset`.
    Block,
    Stack,
    Atomic,
    Call,
    Assume,
}

impl Snippet {
    /// Whether the snippet stands a chance with this theme's features and types.
    pub fn suits(self, theme: &Theme) -> bool {
        use Feature::*;
        let any = |features: FeatureSet| !theme.features.is_disjoint(features);
        let has_type = |fits: fn(Type) -> bool| theme.palette.iter().copied().any(fits);
        match self {
            Self::Arithmetic | Self::Convert | Self::Compare | Self::Idiom => true,
            Self::IntIntrinsic => true,
            Self::Shift => theme.has(Shifts),
            Self::Divide => theme.has(Divide),
            Self::Float | Self::FloatIntrinsic => has_type(Type::is_float),
            Self::Select => theme.has(Select),
            Self::Freeze => theme.has(Freeze),
            Self::Lanes => theme.has(LaneAccess) && has_type(Type::is_vector),
            Self::Shuffle => theme.has(Shuffle) && has_type(Type::is_vector),
            Self::Overflow => any(AddOverflow | MultiplyOverflow),
            Self::Load | Self::TypedGlobal => theme.has(Loads),
            Self::Store => theme.has(Stores),
            Self::Update | Self::RoundTrip => theme.has(Loads | Stores),
            Self::Neighbours => theme.has(Loads | Stores | Shifts),
            Self::Block => any(Memcpy | Memmove | Memset),
            Self::Stack => theme.has(Alloca),
            Self::Atomic => theme.has(Atomics),
            Self::Call => any(OutsideCalls | InternalCalls),
            Self::Assume => theme.has(Assume),
        }
    }
}

impl Builder<'_> {
    /// Adds one snippet to the current block, or as much of it as the features allow.
    pub fn snippet(&mut self) {
        match self.choices.weighted(&self.theme.snippets) {
            Snippet::Arithmetic => _ = self.arithmetic(),
            Snippet::Shift => _ = self.shift(),
            Snippet::Divide => _ = self.divide(),
            Snippet::Float => _ = self.float_arithmetic(),
            Snippet::Convert => _ = self.conversion(),
            Snippet::Compare => _ = self.compare_and_use(),
            Snippet::Select => _ = self.selection(),
            Snippet::Freeze => _ = self.freeze(),
            Snippet::Lanes => _ = self.lane_access(),
            Snippet::Shuffle => _ = self.shuffle(),
            Snippet::IntIntrinsic => _ = self.int_intrinsic(),
            Snippet::FloatIntrinsic => _ = self.float_intrinsic(),
            Snippet::Overflow => _ = self.overflow_and_use(),
            Snippet::Idiom => _ = self.idiom(),
            Snippet::Load => _ = self.load(),
            Snippet::TypedGlobal => _ = self.typed_global(),
            Snippet::Store => _ = self.store(),
            Snippet::Update => _ = self.update(),
            Snippet::RoundTrip => _ = self.round_trip(),
            Snippet::Neighbours => _ = self.neighbours(),
            Snippet::Block => _ = self.block_operation(),
            Snippet::Stack => _ = self.stack_object(),
            Snippet::Atomic => _ = self.atomic(),
            Snippet::Call => _ = self.call(),
            Snippet::Assume => _ = self.assumption(),
        }
    }

    /// Now and then, one of `options`.
    pub fn poison_flags(&mut self, options: &[Flags]) -> Flags {
        if self.choices.chance(ODDS.poison_flag) {
            self.choices.pick(options)
        } else {
            Flags::empty()
        }
    }
}

/// The ways to promise that an operation does not wrap.
pub const WRAP_FLAGS: [Flags; 3] = [Flags::NSW, Flags::NUW, Flags::NSW.union(Flags::NUW)];
pub const FAST_FLAGS: [Flags; 3] = [Flags::NNAN, Flags::NINF, Flags::NNAN.union(Flags::NINF)];
