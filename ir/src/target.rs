//! The machines that code is compiled for, and the sizes that types have on them.

use serde::{Deserialize, Serialize};

use crate::{Aggregate, Scalar, Type, UnknownTarget};

/// A machine that code is compiled for. Its name parses from a triple too.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(try_from = "String", into = "String")]
pub enum Target {
    #[strum(to_string = "x86-32")]
    X86_32,
    #[strum(to_string = "x86-64")]
    X86_64,
    #[strum(to_string = "aarch64")]
    Aarch64,
    #[strum(to_string = "riscv64")]
    Riscv64,
    #[strum(to_string = "amdgcn")]
    Amdgcn,
}

impl TryFrom<String> for Target {
    type Error = UnknownTarget;

    fn try_from(name: String) -> Result<Self, UnknownTarget> {
        name.parse()
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

/// Sizes and alignments are in bytes, and follow LLVM's data layout for the target's ELF triple.
/// Sizes saturate, so that an absurd type meets a limit instead of wrapping round it.
impl Target {
    /// Whether phidiff can execute this target's code. If not, it is only compiled and verified.
    pub fn runs(self) -> bool {
        self != Self::Amdgcn
    }

    pub fn pointer_bits(self) -> u32 {
        if self == Self::X86_32 { 32 } else { 64 }
    }

    /// The integer type as wide as a pointer.
    pub fn pointer_int(self) -> Type {
        Type::int(self.pointer_bits() as u16)
    }

    pub fn scalar_bits(self, scalar: Scalar) -> u32 {
        scalar.fixed_bits().unwrap_or(self.pointer_bits())
    }

    /// The width of a scalar or vector, with lanes packed bit by bit.
    pub fn bits(self, ty: Type) -> u32 {
        self.scalar_bits(ty.element()) * ty.lanes() as u32
    }

    /// How many bytes a load or store of this type touches.
    pub fn store_size(self, ty: Type) -> u64 {
        self.bits(ty).div_ceil(8).into()
    }

    /// The alignment that an access has when it states none.
    pub fn value_align(self, ty: Type) -> u64 {
        let natural = self.store_size(ty).next_power_of_two();
        match (self, ty) {
            (Self::X86_32, Type::Scalar(_)) if natural == 8 => 4,
            (Self::Amdgcn, Type::Scalar(_)) => natural.min(8),
            _ => natural,
        }
    }

    pub fn align(self, ty: Type) -> u64 {
        match ty.aggregate() {
            None => self.value_align(ty),
            Some(Aggregate::Array(element, _)) => self.align(*element),
            Some(Aggregate::Struct { packed: true, .. }) => 1,
            Some(Aggregate::Struct { fields, .. }) => {
                fields.iter().map(|field| self.align(*field)).max().unwrap_or(1)
            }
        }
    }

    /// The distance between neighbours in an array of this type.
    pub fn size(self, ty: Type) -> u64 {
        let unpadded = match ty.aggregate() {
            None => self.store_size(ty),
            Some(Aggregate::Array(element, length)) => self.size(*element).saturating_mul(*length),
            Some(Aggregate::Struct { fields, packed }) => {
                self.field_ranges(fields, *packed).last().map_or(0, |range| range.end)
            }
        };
        round_up(unpadded, self.align(ty))
    }

    /// The bytes that each field of a struct occupies.
    pub fn field_ranges(
        self,
        fields: &[Type],
        packed: bool,
    ) -> impl Iterator<Item = std::ops::Range<u64>> {
        fields.iter().scan(0, move |end, &field| {
            let start = if packed { *end } else { round_up(*end, self.align(field)) };
            *end = start.saturating_add(self.size(field));
            Some(start..*end)
        })
    }

    /// What each index of a `getelementptr` over `source` adds, given those that are constant. It
    /// ends early at an index that does not fit the type.
    pub fn index_steps(
        self,
        source: Type,
        indices: impl IntoIterator<Item = Option<i128>>,
    ) -> impl Iterator<Item = IndexStep> {
        let mut inner = Some(source);
        indices.into_iter().enumerate().map_while(move |(position, index)| {
            let ty = inner?;
            let step;
            (inner, step) = match ty.aggregate() {
                _ if position == 0 => (Some(ty), IndexStep::Stride(self.size(ty))),
                None if ty.is_scalar() => return None,
                None => (None, IndexStep::Stride(self.store_size(ty.element().into()))),
                Some(Aggregate::Array(element, _)) => {
                    (Some(*element), IndexStep::Stride(self.size(*element)))
                }
                Some(Aggregate::Struct { fields, packed }) => {
                    let field = usize::try_from(index?).ok()?;
                    let range = self.field_ranges(fields, *packed).nth(field)?;
                    (Some(fields[field]), IndexStep::Field(range.start))
                }
            };
            Some(step)
        })
    }

    /// The offset that a `getelementptr` with these constant indices adds.
    pub fn index_offset(self, source: Type, indices: &[i128]) -> Option<i128> {
        let mut steps = self.index_steps(source, indices.iter().copied().map(Some));
        indices.iter().try_fold(0_i128, |offset, index| {
            Some(offset.wrapping_add(match steps.next()? {
                IndexStep::Stride(stride) => index.wrapping_mul(stride.into()),
                IndexStep::Field(start) => start.into(),
            }))
        })
    }
}

/// The bytes that one index of a `getelementptr` adds.
#[derive(Clone, Copy, Debug)]
pub enum IndexStep {
    /// This many times the index.
    Stride(u64),
    /// The offset of the field that it names.
    Field(u64),
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}
