//! Constant operands and the initial contents of globals.

use smallvec::SmallVec;

use crate::{FuncId, GlobalId, Scalar, Type};

/// Something in a module that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Global(GlobalId),
    Function(FuncId),
}

/// One lane of a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// The lane's bit pattern, zero above its width. In a pointer, 0 is `null`.
    Bits(u128),
    Undef,
    Poison,
    /// An address: in a pointer lane, or through `ptrtoint` in an integer lane of 32 or 64 bits.
    Address {
        symbol: Symbol,
        offset: i64,
    },
}

/// A constant of any type, with [`Type::lanes`] lanes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: Type,
    pub lanes: SmallVec<[Lane; 1]>,
}

impl Constant {
    pub fn splat(ty: Type, lane: Lane) -> Self {
        Self { ty, lanes: SmallVec::from_elem(lane, ty.lanes()) }
    }

    /// The low bits of `bits` in every lane of a scalar or vector.
    pub fn from_bits(ty: Type, bits: u128) -> Self {
        let width = ty.element().fixed_bits().unwrap_or(64);
        Self::splat(ty, Lane::Bits(bits & (u128::MAX >> (128 - width))))
    }

    /// `value`, wrapped to the lane's width, in every lane of an integer or a vector of them.
    pub fn int(ty: Type, value: i128) -> Self {
        Self::from_bits(ty, value as u128)
    }

    pub fn zero(ty: Type) -> Self {
        Self::splat(ty, Lane::Bits(0))
    }

    pub fn address(ty: Type, symbol: Symbol, offset: i64) -> Self {
        Self::splat(ty, Lane::Address { symbol, offset })
    }

    /// The lane that fills the constant, if all are alike.
    pub fn uniform(&self) -> Option<Lane> {
        let (first, rest) = self.lanes.split_first()?;
        rest.iter().all(|lane| lane == first).then_some(*first)
    }

    /// The bit pattern of a scalar that is a plain number.
    pub fn bits(&self) -> Option<u128> {
        match (self.ty, self.lanes.as_slice()) {
            (Type::Scalar(_), [Lane::Bits(bits)]) => Some(*bits),
            _ => None,
        }
    }

    /// The value of an integer scalar, read as signed.
    pub fn signed(&self) -> Option<i128> {
        let Type::Scalar(Scalar::Int(width)) = self.ty else { return None };
        let spare = 128 - u32::from(width);
        Some((self.bits()? << spare) as i128 >> spare)
    }
}

/// The initial contents of a global, in the shape of its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Initializer {
    Zero,
    Undef,
    Value(Constant),
    /// An array of `i8`.
    Bytes(Vec<u8>),
    /// The elements of an array or the fields of a struct.
    Aggregate(Vec<Initializer>),
}
