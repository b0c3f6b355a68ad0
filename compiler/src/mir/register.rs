//! The machine's registers, and the classes of values that they hold.

use enumset::{EnumSet, EnumSetType, enum_set};

use crate::ty::Ty;

pub type RegisterSet = EnumSet<Register>;

/// In the order of their encodings.
#[derive(EnumSetType, Debug, Hash, PartialOrd, Ord, strum::Display, strum::VariantArray)]
#[enumset(repr = "u16")]
#[strum(serialize_all = "lowercase")]
pub enum Register {
    Eax,
    Ecx,
    Edx,
    Ebx,
    Esp,
    Ebp,
    Esi,
    Edi,
    Xmm0,
    Xmm1,
    Xmm2,
    Xmm3,
    Xmm4,
    Xmm5,
    Xmm6,
    Xmm7,
}

use Register::*;

impl Register {
    pub const COUNT: usize = 16;
    pub const XMM: RegisterSet = enum_set!(Xmm0 | Xmm1 | Xmm2 | Xmm3 | Xmm4 | Xmm5 | Xmm6 | Xmm7);
    pub const WITH_BYTE_FORM: RegisterSet = enum_set!(Eax | Ecx | Edx | Ebx);
    pub const PRESERVED: RegisterSet = enum_set!(Ebx | Ebp | Esi | Edi);
    pub const VECTOR_ARGUMENTS: [Self; 4] = [Xmm0, Xmm1, Xmm2, Xmm3];

    /// What a call may overwrite.
    pub fn scratch() -> RegisterSet {
        Self::XMM | Eax | Ecx | Edx
    }
}

/// How much of a register a value fills, and of which kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    Byte,
    Half,
    Word,
    Single,
    Double,
    Vector,
}

impl Class {
    /// For `i64`, the class of each half.
    pub fn of(ty: Ty) -> Self {
        match ty {
            Ty::I1 | Ty::I8 => Self::Byte,
            Ty::I16 => Self::Half,
            Ty::I32 | Ty::I64 => Self::Word,
            Ty::F32 => Self::Single,
            Ty::F64 => Self::Double,
            _ => Self::Vector,
        }
    }

    pub fn is_xmm(self) -> bool {
        matches!(self, Self::Single | Self::Double | Self::Vector)
    }

    /// Narrow integers move as words, so each has a word to itself.
    pub fn slot_size(self) -> u32 {
        match self {
            Self::Double => 8,
            Self::Vector => 16,
            _ => 4,
        }
    }

    /// The registers that can hold it, best first: those that need no saving, and `ebx` last for
    /// values that can leave it to bytes.
    pub fn registers(self) -> &'static [Register] {
        match self {
            Self::Byte => &[Eax, Ecx, Edx, Ebx],
            Self::Half | Self::Word => &[Eax, Ecx, Edx, Esi, Edi, Ebp, Ebx],
            _ => &[Xmm0, Xmm1, Xmm2, Xmm3, Xmm4, Xmm5, Xmm6, Xmm7],
        }
    }

    /// One of three things: for a byte, a half and a word, or for a single, a double and a vector.
    pub fn pick<T: Copy>(self, choices: [T; 3]) -> T {
        choices[self as usize % 3]
    }
}
