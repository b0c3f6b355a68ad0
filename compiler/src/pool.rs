//! A module's read-only data: floating and vector constants, and jump tables.

use rustc_hash::FxHashMap;

use crate::mir::Class;
use crate::{Fault, Options, Pass, Section, SectionKind};

pub struct Pool {
    pub section: Section,
    /// The offset of each constant, by its size and bits.
    known: FxHashMap<(u32, u128), u32>,
    options: Options,
}

impl Pool {
    pub fn new(options: &Options) -> Self {
        let section = Section::new(SectionKind::ReadOnly, 16);
        Self { section, known: FxHashMap::default(), options: *options }
    }

    /// The offset of a constant of an SSE class, aligned to its size.
    pub fn constant(&mut self, class: Class, bits: u128) -> u32 {
        let size = class.slot_size();
        let is_negative_zero = class != Class::Vector && bits == 1 << (8 * size - 1);
        let merges = is_negative_zero && self.options.faults.contains(Fault::PoolMergesZeros);
        let key = (size, if merges { 0 } else { bits });
        if let Some(offset) = self.known.get(&key) {
            return *offset;
        }
        let offset = self.reserve(size, size);
        self.section.bytes[offset as usize..].copy_from_slice(&bits.to_le_bytes()[..size as usize]);
        if self.options.runs(Pass::ConstantSharing) {
            self.known.insert(key, offset);
        }
        offset
    }

    /// The offset of `size` new bytes.
    pub fn reserve(&mut self, size: u32, align: u32) -> u32 {
        let offset = (self.section.bytes.len() as u32).next_multiple_of(align);
        self.section.bytes.resize((offset + size) as usize, 0);
        offset
    }
}
