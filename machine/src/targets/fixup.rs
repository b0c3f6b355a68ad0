//! One relocation with its addresses known, and the ways of writing a field.

use object::elf::RelocationType;
use rustc_hash::FxHashMap;

/// What is wrong with a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FixupError {
    #[error("is of a type that phidiff does not know")]
    UnknownType,
    #[error("has a value that its field cannot hold")]
    Overflow,
    #[error("lies outside its section")]
    OutsideSection,
    #[error("names no relocation that gives its upper part")]
    Unpaired,
}

/// What relocations share.
#[derive(Default)]
pub struct Tables {
    /// The address of the global offset table.
    pub got: i64,
    /// For each address in that table, its index. Every entry takes 8 bytes.
    pub got_entries: FxHashMap<i64, usize>,
    /// The offset that each riscv `auipc` starts to add, by the instruction's address.
    pub upper_parts: FxHashMap<i64, i64>,
    /// The address of `veneers`, which follow the text.
    pub veneers_start: i64,
    /// Instructions that stand in for one that cannot reach its symbol.
    pub veneers: Vec<u8>,
}

pub struct Fixup<'a> {
    pub kind: RelocationType,
    /// The section's bytes, and the field's offset in them.
    pub bytes: &'a mut [u8],
    pub offset: usize,
    /// The field's address.
    pub place: i64,
    pub symbol: i64,
    pub addend: i64,
    pub tables: &'a mut Tables,
}

impl Fixup<'_> {
    pub fn absolute(&self) -> i64 {
        self.symbol.wrapping_add(self.addend)
    }

    pub fn relative(&self) -> i64 {
        self.absolute().wrapping_sub(self.place)
    }

    /// The address of the table entry that holds `address`.
    pub fn got_entry_for(&mut self, address: i64) -> i64 {
        let entries = &mut self.tables.got_entries;
        let next = entries.len();
        self.tables.got + 8 * *entries.entry(address).or_insert(next) as i64
    }

    /// The address of the table entry that holds the symbol's address, plus the addend.
    pub fn got_entry(&mut self) -> i64 {
        self.got_entry_for(self.symbol).wrapping_add(self.addend)
    }

    /// The `size` bytes at the field, as a number.
    pub fn read(&self, size: usize) -> Result<i64, FixupError> {
        let field = self.bytes.get(self.offset..).and_then(|rest| rest.get(..size));
        let field = field.ok_or(FixupError::OutsideSection)?;
        Ok(field.iter().rfold(0, |value, byte| value << 8 | i64::from(*byte)))
    }

    /// Stores the low `size` bytes of `value`.
    pub fn write(&mut self, size: usize, value: i64) -> Result<(), FixupError> {
        let field = self.bytes.get_mut(self.offset..).and_then(|rest| rest.get_mut(..size));
        field.ok_or(FixupError::OutsideSection)?.copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }

    /// Stores a value that must be in the `range` of a field of `size` bytes.
    pub fn write_checked(
        &mut self,
        size: usize,
        range: FieldRange,
        value: i64,
    ) -> Result<(), FixupError> {
        self.write(size, range.check(value, 8 * size as u32)?)
    }

    /// Scatters `value` over an instruction of `size` bytes. Each piece is the lowest bit in the
    /// value, the lowest bit in the instruction, and a width.
    pub fn scatter(
        &mut self,
        size: usize,
        value: i64,
        pieces: &[(u32, u32, u32)],
    ) -> Result<(), FixupError> {
        let instruction =
            pieces.iter().fold(self.read(size)?, |instruction, &(from, to, width)| {
                let mask = (1 << width) - 1;
                instruction & !(mask << to) | (value >> from & mask) << to
            });
        self.write(size, instruction)
    }
}

/// Which numbers a field may stand for.
#[derive(Clone, Copy)]
pub enum FieldRange {
    Signed,
    Unsigned,
    /// Those that fit in either way.
    Either,
}

impl FieldRange {
    /// `value`, if a field of `bits` bits can hold it.
    pub fn check(self, value: i64, bits: u32) -> Result<i64, FixupError> {
        let fits = match self {
            Self::Signed => matches!(value >> (bits - 1), 0 | -1),
            Self::Unsigned => matches!(value >> (bits - 1), 0 | 1),
            Self::Either => matches!(value >> (bits - 1), -1..=1),
        };
        if fits { Ok(value) } else { Err(FixupError::Overflow) }
    }
}

/// `value`, if it fits in `bits` bits as a signed number.
pub fn fitted(value: i64, bits: u32) -> Result<i64, FixupError> {
    FieldRange::Signed.check(value, bits)
}
