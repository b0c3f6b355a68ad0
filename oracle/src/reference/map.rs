//! Where the globals are. The interpreter and every executor agree on these addresses; those of
//! functions and of the stack are the executor's own choice.

use std::ops::Range;

use phidiff_ir::{EntityRef, GlobalId, Lane, Module, PrimaryMap, Symbol, Target};

use super::value::mask;
use super::{LaneValue, Object, Unsupported};

/// The address at which global memory starts.
pub const GLOBALS_BASE: u64 = 0x1000_0000;
/// The most global memory that a program may have, with the padding.
pub const MAX_GLOBAL_BYTES: u64 = 16 << 20;
/// What the padding between globals holds, and must still hold after a call.
pub const PADDING_BYTE: u8 = 0xa5;

/// A compiler may raise a global's alignment up to that of the widest vector.
pub const GLOBAL_ALIGN: u64 = 64;
/// The least padding on each side of a global, for loads that the compiler widens.
const PADDING: u64 = 32;

/// The addresses of a module's globals: one stretch from [`GLOBALS_BASE`], in the module's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryMap {
    globals: PrimaryMap<GlobalId, Range<u64>>,
    end: u64,
    isolated: Vec<GlobalId>,
}

impl MemoryMap {
    pub fn new(module: &Module, target: Target) -> Result<Self, Unsupported> {
        let mut globals = PrimaryMap::with_capacity(module.globals.len());
        let mut end = GLOBALS_BASE;
        for global in module.globals.values() {
            let align = global.align.map_or(1, u64::from).max(GLOBAL_ALIGN);
            let start = (end + PADDING).next_multiple_of(align);
            end = start.saturating_add(module.layout(target).size(global.ty));
            if end > GLOBALS_BASE + MAX_GLOBAL_BYTES - PADDING {
                return Err(Unsupported::GlobalMemory(global.name.clone()));
            }
            globals.push(start..end);
        }
        Ok(Self {
            globals,
            end: (end + PADDING).next_multiple_of(GLOBAL_ALIGN),
            isolated: Vec::new(),
        })
    }

    /// The same globals, each at an odd multiple of its alignment. Those that are `isolated` share no
    /// page of `page` bytes with another. `None` if they do not fit.
    pub fn barely_aligned(
        &self,
        align: impl Fn(GlobalId) -> u64,
        isolated: Vec<GlobalId>,
        page: u64,
    ) -> Option<Self> {
        let mut globals = PrimaryMap::with_capacity(self.globals.len());
        let mut end = GLOBALS_BASE;
        for (global, range) in &self.globals {
            let align = align(global).min(GLOBALS_BASE);
            let boundary = if isolated.contains(&global) { page } else { 1 };
            let start = (end.next_multiple_of(boundary) + PADDING).next_multiple_of(align) | align;
            end = start + (range.end - range.start);
            globals.push(start..end);
            end = end.next_multiple_of(boundary);
        }
        let end = (end + PADDING).next_multiple_of(GLOBAL_ALIGN);
        (end <= GLOBALS_BASE + MAX_GLOBAL_BYTES).then_some(Self { globals, end, isolated })
    }

    /// The globals that have pages of their own.
    pub fn isolated(&self) -> &[GlobalId] {
        &self.isolated
    }

    pub fn address(&self, global: GlobalId) -> u64 {
        self.globals[global].start
    }

    /// The addresses of a global's bytes.
    pub fn range(&self, global: GlobalId) -> Range<u64> {
        self.globals[global].clone()
    }

    /// The size of global memory, with the padding.
    pub fn size(&self) -> usize {
        (self.end - GLOBALS_BASE) as usize
    }

    /// The global that holds `address` or ends at it.
    pub fn global_at(&self, address: u64) -> Option<GlobalId> {
        let ranges = self.globals.as_values_slice();
        let index = ranges.partition_point(|range| range.end < address);
        (ranges.get(index)?.start <= address).then(|| GlobalId::new(index))
    }

    /// The value of a constant's lane of `width` bits.
    pub fn resolve(&self, lane: Lane, width: u32) -> LaneValue {
        match lane {
            Lane::Bits(bits) => LaneValue::Known(bits & mask(width)),
            Lane::Undef => LaneValue::Arbitrary,
            Lane::Poison => LaneValue::Poison,
            Lane::Address { symbol, offset } => {
                let (object, base) = match symbol {
                    Symbol::Global(global) => (Object::Global(global), self.address(global)),
                    Symbol::Function(function) => (Object::Function(function), 0),
                };
                let bits = base.wrapping_add_signed(offset) & mask(width) as u64;
                LaneValue::Address { object, bits }
            }
        }
    }

    /// The global closest to `address`, and the address's offset from its start.
    pub fn nearest(&self, address: u64) -> Option<(GlobalId, i64)> {
        let distance = |range: &Range<u64>| address.clamp(range.start, range.end).abs_diff(address);
        let (global, range) = self.globals.iter().min_by_key(|(_, range)| distance(range))?;
        Some((global, address.wrapping_sub(range.start) as i64))
    }
}
