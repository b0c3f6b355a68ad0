//! Where types lie in memory, which depends on the target and on the compiler's version.

use crate::{Aggregate, Target, Type};

/// Sizes and alignments are in bytes. Sizes saturate, so that an absurd type meets a limit instead of
/// wrapping round it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pub target: Target,
    pub(crate) align_64: u64,
    pub(crate) align_128: u64,
}

impl DataLayout {
    /// The alignment that an access has when it states none.
    pub fn value_align(self, ty: Type) -> u64 {
        match self.target.store_size(ty).next_power_of_two() {
            8 if ty.is_scalar() => self.align_64,
            16 if ty.is_scalar() => self.align_128,
            natural => natural,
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
            None => self.target.store_size(ty),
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
                None => (None, IndexStep::Stride(self.target.store_size(ty.element().into()))),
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
