//! Intrinsics. All that is known of one, apart from its meaning, is its [`IntrinsicRow`] in `table.rs`.

mod shape;
mod table;

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

pub use self::shape::TypeShape;
pub(crate) use self::table::with_intrinsic_table;
use crate::{Feature, Flags, Type};

macro_rules! declare_intrinsics {
    ($(
        $(#[doc = $doc:tt])? $feature:ident $(since $version:literal)? {
            $($variant:ident $name:tt $shape:expr $(, $property:ident($($value:expr)?))*;)*
        }
    )*) => {
        /// A built-in function. It prints and parses without `llvm.` and without type suffixes.
        ///
        /// Its operands are LLVM's, less the immediate ones, which are [`Flags`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray)]
        pub enum Intrinsic {
            $($(#[strum(serialize = $name)] $variant,)*)*
        }

        static ROWS: &[IntrinsicRow] = {
            use {Intrinsic::*, TypeShape::*};
            &[$($(IntrinsicRow::new(Feature::$feature, $shape)$(.$property($($value)?))*,)*)*]
        };

        impl Feature {
            /// The first version of LLVM with this family of intrinsics, if some version lacks it.
            pub(crate) fn first_llvm_of_family(self) -> Option<u32> {
                match self {
                    $($(Self::$feature => Some($version),)?)*
                    _ => None,
                }
            }
        }
    };
}

with_intrinsic_table!(declare_intrinsics);

impl Intrinsic {
    #[inline]
    pub fn row(self) -> &'static IntrinsicRow {
        &ROWS[self as usize]
    }

    /// The feature that turns on this intrinsic's family. Triage groups findings by it too.
    pub fn feature(self) -> Feature {
        self.row().feature
    }

    pub fn shape(self) -> TypeShape {
        self.row().shape
    }
}

/// What the table says of one intrinsic. Each property is set by the method of its name.
#[derive(Clone, Copy, Debug)]
pub struct IntrinsicRow {
    pub feature: Feature,
    pub shape: TypeShape,
    /// The flag that stands for the last operand in LLVM's text, an immediate `i1`.
    pub immediate_flag: Option<Flags>,
    /// Defined operands can give a result that LLVM leaves open, so the generator keeps that away
    /// from branches and addresses.
    pub may_be_unspecified: bool,
    /// The result is as random as the operand, so a test of it makes an even branch.
    pub permutes_bits: bool,
    /// A compiler may make a loop of it with one trip for each bit, which a run's budget allows for.
    pub loops_over_bits: bool,
    /// The intrinsic whose lowering this one's usually builds on or shares. The reducer tries that
    /// one in its place.
    pub builds_on: Option<Intrinsic>,
}

impl IntrinsicRow {
    const fn new(feature: Feature, shape: TypeShape) -> Self {
        let is_access = matches!(shape, TypeShape::MemoryCopy | TypeShape::MemoryFill);
        Self {
            feature,
            shape,
            immediate_flag: if is_access { Some(Flags::VOLATILE) } else { None },
            may_be_unspecified: false,
            permutes_bits: false,
            loops_over_bits: false,
            builds_on: None,
        }
    }

    /// A last operand says whether one value at the edge of the range gives poison.
    const fn edge_flag(self) -> Self {
        Self { immediate_flag: Some(Flags::EDGE_IS_POISON), ..self }
    }

    const fn may_be_unspecified(self) -> Self {
        Self { may_be_unspecified: true, ..self }
    }

    const fn permutes_bits(self) -> Self {
        Self { permutes_bits: true, ..self }
    }

    const fn loops_over_bits(self) -> Self {
        Self { loops_over_bits: true, ..self }
    }

    const fn builds_on(self, simpler: Intrinsic) -> Self {
        Self { builds_on: Some(simpler), ..self }
    }

    pub fn has_edge_flag(&self) -> bool {
        self.immediate_flag == Some(Flags::EDGE_IS_POISON)
    }
}
