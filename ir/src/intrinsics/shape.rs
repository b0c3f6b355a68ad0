//! The types that an intrinsic takes and gives, and which of them its name spells out.

use crate::Type;

/// The first version in which `stacksave` and `stackrestore` name their pointer's type.
const MANGLED_STACK_LLVM: u32 = 18;

/// The operands and the result of an intrinsic. `T` is a scalar or a vector, the same throughout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeShape {
    /// `T (T, ...)` on integers, with this many operands.
    Integers(usize),
    /// `T (T)` on integers of an even number of bytes.
    BytePairs,
    /// `T (T value, T amount)`, which is poison unless the amount is below the width.
    Shift,
    /// `T (T high, T low, T amount)`, with the amount taken modulo the width.
    FunnelShift,
    /// `R (T, T)` on integers, where `R` has as many lanes as `T`, of two bits or more.
    ThreeWay,
    /// The pair of `T`, from `(T, T)` on integers.
    Overflow,
    /// One lane, from a vector of integers.
    Reduction,
    /// `T (T value, T likely)` on integers, which gives the value.
    Hint,
    /// `T (T, ...)` on floating point, with this many operands.
    Floats(usize),
    /// Integers, from as many floating-point lanes.
    FloatToInteger,
    /// `void (ptr to, ptr from, iN length)`.
    MemoryCopy,
    /// `void (ptr to, i8 byte, iN length)`.
    MemoryFill,
    /// `ptr ()`.
    SaveStack,
    /// `void (ptr)`.
    RestoreStack,
    /// `void (ptr alloca)`. The text has the object's size before the pointer.
    Lifetime,
    /// No result, and operands of just these types.
    Effect(&'static [Type]),
    /// No operand, and a result of just this type.
    Query(Type),
}

impl TypeShape {
    /// Whether a call may have these types.
    pub fn accepts(self, args: &[Type], result: Option<Type>) -> bool {
        let pointer = |ty: Type| ty.is_scalar() && ty.is_ptr();
        let integer = |ty: Type| ty.is_scalar() && ty.is_int();
        let bits = |ty: Type| ty.element().fixed_bits().unwrap_or(0);
        // The type of the operands, if there are `count` and all have it.
        let alike = |count: usize, is_kind: fn(Type) -> bool| {
            let all_have = |ty: &Type| args.len() == count && args.iter().all(|arg| arg == ty);
            args.first().copied().filter(|ty| is_kind(*ty) && all_have(ty))
        };
        let gives = |ty: Option<Type>| ty.is_some() && ty == result;
        let gives_integers = |from: Option<Type>| {
            let fits =
                |(from, to): (Type, Type)| to.is_int() && from.with_element(to.element()) == to;
            from.zip(result).is_some_and(fits)
        };
        match self {
            Self::Integers(count) => gives(alike(count, Type::is_int)),
            Self::BytePairs => {
                gives(alike(1, Type::is_int).filter(|ty| bits(*ty).is_multiple_of(16)))
            }
            Self::Shift | Self::Hint => gives(alike(2, Type::is_int)),
            Self::FunnelShift => gives(alike(3, Type::is_int)),
            Self::ThreeWay => gives_integers(alike(2, Type::is_int)) && result.map(bits) > Some(1),
            Self::Overflow => result.is_some_and(|pair| {
                alike(2, Type::is_int).is_some_and(|ty| pair.unpaired() == Some(ty))
            }),
            Self::Reduction => {
                gives(alike(1, |ty| ty.is_vector() && ty.is_int()).map(|ty| ty.element().into()))
            }
            Self::Floats(count) => gives(alike(count, Type::is_float)),
            Self::FloatToInteger => gives_integers(alike(1, Type::is_float)),
            Self::MemoryCopy => {
                let &[to, from, length] = args else { return false };
                result.is_none() && pointer(to) && pointer(from) && integer(length)
            }
            Self::MemoryFill => {
                let &[to, Type::I8, length] = args else { return false };
                result.is_none() && pointer(to) && integer(length)
            }
            Self::SaveStack => args.is_empty() && result.is_some_and(pointer),
            Self::RestoreStack | Self::Lifetime => result.is_none() && alike(1, pointer).is_some(),
            Self::Effect(params) => result.is_none() && args == params,
            Self::Query(ty) => args.is_empty() && result == Some(ty),
        }
    }

    /// The types that follow the intrinsic's name in this major version of LLVM.
    pub(crate) fn mangled_types(
        self,
        llvm: u32,
        [first, second, third]: [Option<Type>; 3],
        result: Option<Type>,
    ) -> impl Iterator<Item = Type> + Clone {
        let types = match self {
            Self::Effect(_) | Self::Query(_) => [None; 3],
            Self::SaveStack | Self::RestoreStack if llvm < MANGLED_STACK_LLVM => [None; 3],
            Self::SaveStack | Self::ThreeWay | Self::FloatToInteger => [result, first, None],
            Self::MemoryCopy => [first, second, third],
            Self::MemoryFill => [first, third, None],
            Self::Integers(_)
            | Self::BytePairs
            | Self::Shift
            | Self::FunnelShift
            | Self::Overflow
            | Self::Reduction
            | Self::Hint
            | Self::Floats(_)
            | Self::RestoreStack
            | Self::Lifetime => [first, None, None],
        };
        types.into_iter().flatten()
    }

    /// Whether a call does more than compute its result.
    pub fn has_effect(self) -> bool {
        match self {
            Self::MemoryCopy
            | Self::MemoryFill
            | Self::SaveStack
            | Self::RestoreStack
            | Self::Lifetime
            | Self::Effect(_) => true,
            Self::Integers(_)
            | Self::BytePairs
            | Self::Shift
            | Self::FunnelShift
            | Self::ThreeWay
            | Self::Overflow
            | Self::Reduction
            | Self::Hint
            | Self::Floats(_)
            | Self::FloatToInteger
            | Self::Query(_) => false,
        }
    }
}
