//! The types of single lanes.

use std::fmt;

/// The widest integer type, in bits.
pub const MAX_INT_BITS: u32 = 128;

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::VariantArray)]
pub enum FloatKind {
    Single,
    Double,
}

struct FloatRow {
    keyword: &'static str,
    suffix: &'static str,
    bits: u32,
}

impl FloatKind {
    const fn row(self) -> FloatRow {
        match self {
            Self::Single => FloatRow { keyword: "float", suffix: "f32", bits: 32 },
            Self::Double => FloatRow { keyword: "double", suffix: "f64", bits: 64 },
        }
    }

    pub const fn bits(self) -> u32 {
        self.row().bits
    }

    /// What stands for the type in the name of an intrinsic.
    pub(crate) fn suffix(self) -> &'static str {
        self.row().suffix
    }

    pub(crate) fn from_keyword(word: &str) -> Option<Self> {
        <Self as strum::VariantArray>::VARIANTS.iter().copied().find(|it| it.row().keyword == word)
    }
}

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// An integer of 1 to [`MAX_INT_BITS`] bits.
    Int(u16),
    Float(FloatKind),
    /// A pointer into the given address space, which is 0 on every target that runs.
    Ptr(u8),
}

impl Scalar {
    pub const I1: Self = Self::Int(1);
    pub const I8: Self = Self::Int(8);
    pub const I16: Self = Self::Int(16);
    pub const I32: Self = Self::Int(32);
    pub const I64: Self = Self::Int(64);
    pub const I128: Self = Self::Int(128);
    pub const FLOAT: Self = Self::Float(FloatKind::Single);
    pub const DOUBLE: Self = Self::Float(FloatKind::Double);
    pub const PTR: Self = Self::Ptr(0);

    pub fn is_int(self) -> bool {
        matches!(self, Self::Int(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn is_ptr(self) -> bool {
        matches!(self, Self::Ptr(_))
    }

    /// The width, unless it depends on the target as a pointer's does.
    #[inline]
    pub fn fixed_bits(self) -> Option<u32> {
        match self {
            Self::Int(bits) => Some(bits.into()),
            Self::Float(kind) => Some(kind.bits()),
            Self::Ptr(_) => None,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(kind) => f.write_str(kind.row().keyword),
            Self::Ptr(0) => f.write_str("ptr"),
            Self::Ptr(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}
