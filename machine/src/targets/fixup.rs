//! One relocation with its addresses known, and the ways of writing a field.

use object::elf::RelocationType;
use phidiff_ir::ByteOrder;
use rustc_hash::FxHashMap;

/// What is wrong with a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FixupError {
    #[error("is of a type that phidiff does not know")]
    UnknownType,
    #[error("has a value that its field cannot hold")]
    Overflow,
    #[error("has an address with less alignment than its instruction needs")]
    Misaligned,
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
    /// By an instruction's address, the offset whose upper part it adds, for a later one to finish.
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
    pub data_order: ByteOrder,
    pub instruction_order: ByteOrder,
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

    fn field(&mut self, size: usize) -> Result<&mut [u8], FixupError> {
        let field = self.bytes.get_mut(self.offset..).and_then(|rest| rest.get_mut(..size));
        field.ok_or(FixupError::OutsideSection)
    }

    /// The `size` bytes at the field, as a number.
    pub fn read(&mut self, size: usize) -> Result<i64, FixupError> {
        Ok(self.data_order.read(self.field(size)?) as i64)
    }

    /// Stores the low `size` bytes of `value`.
    pub fn write(&mut self, size: usize, value: i64) -> Result<(), FixupError> {
        self.data_order.write(value as u128, self.field(size)?);
        Ok(())
    }

    pub fn read_instruction(&mut self, size: usize) -> Result<i64, FixupError> {
        Ok(self.instruction_order.read(self.field(size)?) as i64)
    }

    pub fn write_instruction(&mut self, size: usize, bits: i64) -> Result<(), FixupError> {
        self.instruction_order.write(bits as u128, self.field(size)?);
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
            pieces.iter().fold(self.read_instruction(size)?, |instruction, &(from, to, width)| {
                let mask = (1 << width) - 1;
                instruction & !(mask << to) | (value >> from & mask) << to
            });
        self.write_instruction(size, instruction)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_and_instructions_each_have_their_byte_order() {
        let mut bytes = [0, 0, 0xff, 0x00];
        let mut fixup = Fixup {
            kind: object::elf::R_AARCH64_NONE,
            bytes: &mut bytes,
            offset: 0,
            place: 0,
            symbol: 0,
            addend: 0,
            tables: &mut Tables::default(),
            data_order: ByteOrder::Big,
            instruction_order: ByteOrder::Little,
        };
        fixup.write(2, 0x1234).unwrap();
        assert_eq!(fixup.read(2), Ok(0x1234));
        fixup.offset = 2;
        fixup.scatter(2, 0xa, &[(0, 8, 4)]).unwrap();
        assert_eq!(bytes, [0x12, 0x34, 0xff, 0x0a]);
    }
}
