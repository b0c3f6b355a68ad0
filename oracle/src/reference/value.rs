//! What the interpreter knows about a value.

use std::fmt;

use phidiff_ir::{Constant, EntityRef, FuncId, GlobalId, Lane, Scalar, Symbol, Type};
use smallvec::SmallVec;

/// What an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Global(GlobalId),
    Function(FuncId),
    /// An `alloca` or a saved stack position, numbered in the order that the run made them.
    Stack(u32),
    /// Nothing: the address was derived from `null`.
    Null,
}

impl Object {
    /// Whether the interpreter knows the numeric value of addresses in this object.
    pub(crate) fn has_known_address(self) -> bool {
        matches!(self, Self::Global(_) | Self::Null)
    }
}

/// One lane of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneValue {
    /// A bit pattern, zero above the lane's width.
    Known(u128),
    /// An address that remembers its object, in a pointer or in an integer of 32 or 64 bits.
    /// `bits` is the address itself where that is known, and otherwise the offset in the object.
    Address { object: Object, bits: u64 },
    /// A NaN of any sign and payload. Only floating lanes hold it.
    SomeNan,
    /// `undef`, or a number that the interpreter cannot know. Two uses need not agree.
    Arbitrary,
    /// Poison, or a lane that may be poison.
    Poison,
}

impl LaneValue {
    /// The lane's bit pattern, if it is known.
    #[inline]
    pub fn bits(self) -> Option<u128> {
        match self {
            Self::Known(bits) => Some(bits),
            Self::Address { object, bits } if object.has_known_address() => Some(bits.into()),
            _ => None,
        }
    }

    /// Whether a machine could get this lane wrong.
    pub fn is_compared(self) -> bool {
        self == Self::SomeNan || self.bits().is_some()
    }

    /// Whether a machine may hold `actual`, zero above the lane's width, in a lane of type `ty`.
    pub fn allows(self, ty: Scalar, actual: u128) -> bool {
        match self {
            Self::SomeNan => is_nan(ty, actual),
            _ => self.bits().is_none_or(|bits| bits == actual),
        }
    }

    /// The lane as a plain number, without its object.
    #[inline]
    pub(crate) fn number(self) -> Self {
        match self {
            Self::Address { .. } => self.bits().map_or(Self::Arbitrary, Self::Known),
            _ => self,
        }
    }

    pub(crate) fn from_bool(truth: bool) -> Self {
        Self::Known(truth.into())
    }

    /// The result of an operation that needs every bit of `operands` and does not have them.
    pub(crate) fn unknown_from(operands: &[Self]) -> Self {
        if operands.contains(&Self::Poison) { Self::Poison } else { Self::Arbitrary }
    }
}

pub(crate) fn is_nan(ty: Scalar, bits: u128) -> bool {
    match ty {
        Scalar::FLOAT => f32::from_bits(bits as u32).is_nan(),
        Scalar::DOUBLE => f64::from_bits(bits as u64).is_nan(),
        Scalar::Int(_) | Scalar::Ptr(_) => false,
    }
}

/// The low `width` bits, for a width of 1 to 128.
#[inline]
pub(crate) fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

/// Reads the low `width` bits as a signed number.
#[inline]
pub(crate) fn signed(bits: u128, width: u32) -> i128 {
    ((bits << (128 - width)) as i128) >> (128 - width)
}

/// A whole value, with [`Type::lanes`] lanes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunValue {
    pub ty: Type,
    pub lanes: SmallVec<[LaneValue; 1]>,
}

impl RunValue {
    /// What can be seen of `lanes` from outside the program.
    pub(crate) fn observed(ty: Type, lanes: &[LaneValue]) -> Self {
        let observe = |lane: &LaneValue| match lane {
            LaneValue::Address { object: Object::Function(_), .. } => *lane,
            _ => lane.number(),
        };
        Self { ty, lanes: lanes.iter().map(observe).collect() }
    }

    pub fn lane_type(&self, lane: usize) -> Scalar {
        self.ty.lane_type(lane)
    }

    pub fn is_compared(&self) -> bool {
        self.lanes.iter().any(|lane| lane.is_compared())
    }

    /// Whether a constant can state these lanes, as it cannot an address on the stack.
    pub fn has_constant(lanes: &[LaneValue]) -> bool {
        !lanes.iter().any(|it| matches!(it, LaneValue::Address { object: Object::Stack(_), .. }))
    }

    /// The nearest constant: a quiet NaN for some NaN, and `undef` for what is not known.
    pub fn to_constant(&self, map: &super::MemoryMap) -> Constant {
        let lane = |lane: &LaneValue| match *lane {
            LaneValue::Address { object: Object::Global(global), bits } => Lane::Address {
                symbol: Symbol::Global(global),
                offset: bits.wrapping_sub(map.address(global)) as i64,
            },
            LaneValue::Address { object: Object::Function(function), bits } => {
                Lane::Address { symbol: Symbol::Function(function), offset: bits as i64 }
            }
            LaneValue::SomeNan if self.ty.element() == Scalar::FLOAT => Lane::Bits(0x7fc0 << 16),
            LaneValue::SomeNan => Lane::Bits(0x7ff8 << 48),
            other => other.bits().map_or(Lane::Undef, Lane::Bits),
        };
        Constant { ty: self.ty, lanes: self.lanes.iter().map(lane).collect() }
    }
}

/// Shows a lane of the given type.
#[derive(Clone, Copy, Debug)]
pub struct ShownLane(pub Scalar, pub LaneValue);

impl fmt::Display for ShownLane {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(ty, lane) = *self;
        match (lane, lane.bits(), ty) {
            (_, Some(bits), _) if is_nan(ty, bits) => write!(f, "nan({bits:#x})"),
            (_, Some(bits), Scalar::Int(1)) => write!(f, "{}", bits != 0),
            (_, Some(bits), Scalar::Int(width)) => write!(f, "{}", signed(bits, width.into())),
            (_, Some(bits), Scalar::FLOAT) => write!(f, "{:?}", f32::from_bits(bits as u32)),
            (_, Some(bits), Scalar::DOUBLE) => write!(f, "{:?}", f64::from_bits(bits as u64)),
            (_, Some(0), Scalar::Ptr(_)) => f.write_str("null"),
            (_, Some(bits), Scalar::Ptr(_)) => write!(f, "{bits:#x}"),
            (LaneValue::Address { object: Object::Function(function), .. }, ..) => {
                write!(f, "address of function {}", function.index())
            }
            (LaneValue::SomeNan, ..) => f.write_str("nan"),
            (LaneValue::Poison, ..) => f.write_str("poison"),
            _ => f.write_str("undef"),
        }
    }
}

impl fmt::Display for RunValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (open, close) = match self.ty {
            Type::Scalar(_) => ("", ""),
            Type::Vector(..) => ("<", ">"),
            Type::Aggregate(_) => ("{ ", " }"),
        };
        write!(f, "{} {open}", self.ty)?;
        for (index, lane) in self.lanes.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(f, "{separator}{}", ShownLane(self.lane_type(index), *lane))?;
        }
        f.write_str(close)
    }
}
