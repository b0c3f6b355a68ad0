//! The types that the compiler knows: PNaCl's, with pointers as `i32`.

use phidiff_ir::{Scalar, Type};

/// An `i1` is a byte that holds 0 or 1. A mask's lanes fill 128 bits, each all ones or all zeros.
/// Above a narrow integer, a register or slot may hold anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Ty {
    I1,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    V4I1,
    V8I1,
    V16I1,
    V16I8,
    V8I16,
    V4I32,
    V4F32,
}

impl Ty {
    pub fn of(ty: Type) -> Option<Self> {
        Some(match ty {
            Type::I1 => Self::I1,
            Type::I8 => Self::I8,
            Type::I16 => Self::I16,
            Type::I32 | Type::PTR => Self::I32,
            Type::I64 => Self::I64,
            Type::FLOAT => Self::F32,
            Type::DOUBLE => Self::F64,
            Type::Vector(Scalar::I1, 4) => Self::V4I1,
            Type::Vector(Scalar::I1, 8) => Self::V8I1,
            Type::Vector(Scalar::I1, 16) => Self::V16I1,
            Type::Vector(Scalar::I8, 16) => Self::V16I8,
            Type::Vector(Scalar::I16, 8) => Self::V8I16,
            Type::Vector(Scalar::I32, 4) => Self::V4I32,
            Type::Vector(Scalar::FLOAT, 4) => Self::V4F32,
            _ => return None,
        })
    }

    pub fn lanes(self) -> u8 {
        match self {
            Self::V4I1 | Self::V4I32 | Self::V4F32 => 4,
            Self::V8I1 | Self::V8I16 => 8,
            Self::V16I1 | Self::V16I8 => 16,
            _ => 1,
        }
    }

    pub fn element(self) -> Self {
        match self {
            Self::V4I1 | Self::V8I1 | Self::V16I1 => Self::I1,
            Self::V16I8 => Self::I8,
            Self::V8I16 => Self::I16,
            Self::V4I32 => Self::I32,
            Self::V4F32 => Self::F32,
            scalar => scalar,
        }
    }

    /// The width of one lane in the IR.
    pub fn bits(self) -> u32 {
        match self.element() {
            Self::I1 => 1,
            scalar => 8 * scalar.size(),
        }
    }

    /// The bytes that a value takes in a register.
    pub fn size(self) -> u32 {
        match self {
            Self::I1 | Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
            _ => 16,
        }
    }

    pub fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    pub fn is_mask(self) -> bool {
        matches!(self, Self::V4I1 | Self::V8I1 | Self::V16I1)
    }

    pub fn is_scalar_int(self) -> bool {
        matches!(self, Self::I1 | Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The type of a comparison of two values of this type.
    pub fn boolean(self) -> Self {
        match self.lanes() {
            4 => Self::V4I1,
            8 => Self::V8I1,
            16 => Self::V16I1,
            _ => Self::I1,
        }
    }

    /// The integer vector whose lanes hold those of a mask; any other type itself.
    pub fn storage(self) -> Self {
        match self {
            Self::V4I1 => Self::V4I32,
            Self::V8I1 => Self::V8I16,
            Self::V16I1 => Self::V16I8,
            other => other,
        }
    }

    /// The bits of a vector with `lane(n)` in each lane of its storage.
    pub fn pack(self, lane: impl Fn(usize) -> u64) -> u128 {
        let width = self.storage().bits();
        let bits = |index| u128::from(lane(index) & (u64::MAX >> (64 - width)));
        (0..self.lanes().into()).map(|index| bits(index) << (index as u32 * width)).sum()
    }

    /// The bits of a vector with `bits` in every lane of its storage.
    pub fn splat(self, bits: u64) -> u128 {
        let lane_ones = u128::MAX >> (128 - self.storage().bits());
        u128::MAX / lane_ones * (u128::from(bits) & lane_ones)
    }
}
