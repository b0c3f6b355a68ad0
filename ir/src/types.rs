//! The types of values, and the types that only describe memory.

use std::fmt;

/// The widest integer type, in bits.
pub const MAX_INT_BITS: u32 = 128;
/// The widest vector type, in bits.
pub const MAX_VECTOR_BITS: u32 = 512;

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// An integer of 1 to [`MAX_INT_BITS`] bits.
    Int(u8),
    Float,
    Double,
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
    pub const PTR: Self = Self::Ptr(0);

    pub fn is_int(self) -> bool {
        matches!(self, Self::Int(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_ptr(self) -> bool {
        matches!(self, Self::Ptr(_))
    }

    /// The width, unless it depends on the target as a pointer's does.
    pub fn fixed_bits(self) -> Option<u32> {
        match self {
            Self::Int(bits) => Some(bits.into()),
            Self::Float => Some(32),
            Self::Double => Some(64),
            Self::Ptr(_) => None,
        }
    }
}

/// The type of an SSA value. Where a value may be absent, `void` is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, u16),
    /// `{ T, i1 }`, the result of `cmpxchg` and of the overflow intrinsics.
    Pair(Scalar),
    /// `{ <N x T>, <N x i1> }`, the result of an overflow intrinsic on vectors.
    VectorPair(Scalar, u16),
}

impl Type {
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const FLOAT: Self = Self::Scalar(Scalar::Float);
    pub const DOUBLE: Self = Self::Scalar(Scalar::Double);
    pub const PTR: Self = Self::Scalar(Scalar::PTR);

    pub const fn int(bits: u8) -> Self {
        Self::Scalar(Scalar::Int(bits))
    }

    /// The type of each lane; for a pair, of its first field.
    pub fn element(self) -> Scalar {
        match self {
            Self::Scalar(element)
            | Self::Vector(element, _)
            | Self::Pair(element)
            | Self::VectorPair(element, _) => element,
        }
    }

    /// How many lanes a value holds. A pair holds those of its first field, then its flags.
    pub fn lanes(self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Vector(_, lanes) => lanes.into(),
            Self::Pair(_) => 2,
            Self::VectorPair(_, lanes) => 2 * usize::from(lanes),
        }
    }

    /// The same shape with another lane type.
    pub fn with_element(self, element: Scalar) -> Self {
        match self {
            Self::Scalar(_) => Self::Scalar(element),
            Self::Vector(_, lanes) => Self::Vector(element, lanes),
            Self::Pair(_) => Self::Pair(element),
            Self::VectorPair(_, lanes) => Self::VectorPair(element, lanes),
        }
    }

    /// The pair of this type and a flag for each of its lanes.
    pub fn paired(self) -> Self {
        match self {
            Self::Scalar(element) => Self::Pair(element),
            Self::Vector(element, lanes) => Self::VectorPair(element, lanes),
            pair => pair,
        }
    }

    /// The type of one field, if this is a pair.
    pub fn field(self, field: Field) -> Option<Self> {
        let first = match self {
            Self::Pair(element) => Self::Scalar(element),
            Self::VectorPair(element, lanes) => Self::Vector(element, lanes),
            Self::Scalar(_) | Self::Vector(..) => return None,
        };
        Some(match field {
            Field::Value => first,
            Field::Flag => first.with_element(Scalar::I1),
        })
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Scalar(_))
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(..))
    }

    pub fn is_pair(self) -> bool {
        matches!(self, Self::Pair(_) | Self::VectorPair(..))
    }

    /// Whether this is an integer or a vector of them.
    pub fn is_int(self) -> bool {
        !self.is_pair() && self.element().is_int()
    }

    /// Whether this is `float`, `double` or a vector of them.
    pub fn is_float(self) -> bool {
        !self.is_pair() && self.element().is_float()
    }

    /// Whether this is a pointer or a vector of them.
    pub fn is_ptr(self) -> bool {
        !self.is_pair() && self.element().is_ptr()
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

/// A field of a pair, numbered as `extractvalue` numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Value = 0,
    Flag = 1,
}

/// The type of a global, of an `alloca`, or of what `getelementptr` walks through.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MemoryType {
    /// A scalar or a vector.
    Value(Type),
    Array(Box<MemoryType>, u64),
    Struct {
        fields: Vec<MemoryType>,
        packed: bool,
    },
}

impl MemoryType {
    pub fn array(element: impl Into<Self>, length: u64) -> Self {
        Self::Array(Box::new(element.into()), length)
    }
}

impl From<Type> for MemoryType {
    fn from(ty: Type) -> Self {
        Self::Value(ty)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Ptr(0) => f.write_str("ptr"),
            Self::Ptr(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scalar(element) => element.fmt(f),
            Self::Vector(element, lanes) => write!(f, "<{lanes} x {element}>"),
            Self::Pair(element) => write!(f, "{{ {element}, i1 }}"),
            Self::VectorPair(element, lanes) => {
                write!(f, "{{ <{lanes} x {element}>, <{lanes} x i1> }}")
            }
        }
    }
}
