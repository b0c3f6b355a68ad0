//! The types of values and of memory.
//!
//! A value is a flat list of *lanes*: one for a scalar, one for each element of a vector, and for an
//! aggregate the lanes of its fields, one field after another. Memory may have any type. The only
//! aggregate that the parser and the verifier accept as a value is the *pair*: `{ T, i1 }` or
//! `{ <N x T>, <N x i1> }`, which `cmpxchg` and the overflow intrinsics give.

mod aggregate;
mod scalar;
#[cfg(test)]
mod tests;

pub use aggregate::*;
pub use scalar::*;

/// The widest vector type, in bits.
pub const MAX_VECTOR_BITS: u32 = 512;

/// The field of a pair that holds the number.
pub const PAIR_VALUE: u32 = 0;
/// The field of a pair that holds the flag.
pub const PAIR_FLAG: u32 = 1;

/// A type. Where a value may be absent, `void` is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, u16),
    Aggregate(AggregateId),
}

impl Type {
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const FLOAT: Self = Self::Scalar(Scalar::FLOAT);
    pub const DOUBLE: Self = Self::Scalar(Scalar::DOUBLE);
    pub const PTR: Self = Self::Scalar(Scalar::PTR);

    pub const fn int(bits: u16) -> Self {
        Self::Scalar(Scalar::Int(bits))
    }

    pub fn array(element: Self, length: u64) -> Self {
        Self::Aggregate(Aggregate::Array(element, length).intern())
    }

    pub fn structure(fields: impl IntoIterator<Item = Self>, packed: bool) -> Self {
        Self::Aggregate(Aggregate::Struct { fields: fields.into_iter().collect(), packed }.intern())
    }

    /// The pair of this scalar or vector and a flag for each of its lanes.
    pub fn paired(self) -> Self {
        Self::structure([self, self.with_element(Scalar::I1)], false)
    }

    /// The inverse of [`paired`](Self::paired).
    pub fn unpaired(self) -> Option<Self> {
        let Aggregate::Struct { fields, packed: false } = self.aggregate()? else { return None };
        let [value, flag] = fields[..] else { return None };
        (!value.is_aggregate() && flag == value.with_element(Scalar::I1)).then_some(value)
    }

    #[inline]
    pub fn aggregate(self) -> Option<&'static Aggregate> {
        match self {
            Self::Scalar(_) | Self::Vector(..) => None,
            Self::Aggregate(id) => Some(id.get()),
        }
    }

    /// The type of each lane; for an aggregate, of its first.
    #[inline]
    pub fn element(self) -> Scalar {
        self.lane_type(0)
    }

    /// The type of one lane. Past the lanes of a struct it is `i8`.
    #[inline]
    pub fn lane_type(self, lane: usize) -> Scalar {
        match self {
            Self::Scalar(element) | Self::Vector(element, _) => element,
            Self::Aggregate(id) => id.get().lane_type(lane).unwrap_or(Scalar::I8),
        }
    }

    /// How many lanes a value holds.
    #[inline]
    pub fn lanes(self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Vector(_, lanes) => lanes.into(),
            Self::Aggregate(id) => id.get().lanes_before(u64::MAX),
        }
    }

    /// The same scalar or vector with another lane type. An aggregate stays as it is.
    #[inline]
    pub fn with_element(self, element: Scalar) -> Self {
        match self {
            Self::Scalar(_) => Self::Scalar(element),
            Self::Vector(_, lanes) => Self::Vector(element, lanes),
            Self::Aggregate(_) => self,
        }
    }

    /// The type of a struct's field or an array's element, numbered as `extractvalue` numbers it.
    pub fn field(self, index: u32) -> Option<Self> {
        self.aggregate()?.field(index)
    }

    /// The types of a struct's fields or of all of an array's elements.
    pub fn fields(self) -> impl Iterator<Item = Self> + Clone {
        (0..).map_while(move |index| self.field(index))
    }

    /// The lane of an aggregate at which a field starts.
    pub fn first_lane(self, field: u32) -> usize {
        self.aggregate().map_or(0, |aggregate| aggregate.lanes_before(field.into()))
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Scalar(_))
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(..))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Aggregate(_))
    }

    pub fn is_pair(self) -> bool {
        self.unpaired().is_some()
    }

    /// Whether this is a vector, or an aggregate with one in it.
    pub fn holds_vector(self) -> bool {
        let in_members = |it: &Aggregate| it.member_types().iter().any(|ty| ty.holds_vector());
        self.is_vector() || self.aggregate().is_some_and(in_members)
    }

    /// Whether this is an integer or a vector of them.
    #[inline]
    pub fn is_int(self) -> bool {
        !self.is_aggregate() && self.element().is_int()
    }

    /// Whether this is a floating-point type or a vector of one.
    #[inline]
    pub fn is_float(self) -> bool {
        !self.is_aggregate() && self.element().is_float()
    }

    /// Whether this is a pointer or a vector of them.
    #[inline]
    pub fn is_ptr(self) -> bool {
        !self.is_aggregate() && self.element().is_ptr()
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}
