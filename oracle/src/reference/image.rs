//! The contents of global memory, as far as they can be compared.

use std::ops::Range;
use std::sync::Arc;

use phidiff_ir::{ByteOrder, FuncId, Scalar};

use super::map::{GLOBAL_ALIGN, GLOBALS_BASE};
use super::value::is_nan;

/// Memory is tracked in chunks of this size, so that a call costs only as much as it writes.
pub(crate) const CHUNK: usize = GLOBAL_ALIGN as usize;

/// A byte of which only some bits may be known. The others are zero in `bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteValue {
    pub bits: u8,
    pub known: u8,
}

/// `size` bytes at `address` that an initializer sets to `function`'s address plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionAddress {
    pub address: u64,
    pub size: usize,
    pub function: FuncId,
    pub offset: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Chunk {
    pub bits: [u8; CHUNK],
    pub known: [u8; CHUNK],
}

impl Chunk {
    fn first_difference(&self, actual: &[u8; CHUNK]) -> Option<usize> {
        let wrong = |index: usize| (actual[index] ^ self.bits[index]) & self.known[index];
        // The first pass has no early exit, so that it is vectorised.
        let any = (0..CHUNK).fold(0, |any, index| any | wrong(index));
        if any == 0 { None } else { (0..CHUNK).find(|index| wrong(*index) != 0) }
    }

    /// Makes the bytes at these addresses unknown, given that this is chunk number `index`.
    fn forget(&mut self, index: usize, addresses: &[Range<u64>]) {
        let start = GLOBALS_BASE + (index * CHUNK) as u64;
        let offset = |address: u64| address.saturating_sub(start).min(CHUNK as u64) as usize;
        for range in addresses {
            let bytes = offset(range.start)..offset(range.end);
            self.bits[bytes.clone()].fill(0);
            self.known[bytes].fill(0);
        }
    }
}

/// All of global memory at one moment, padding included.
#[derive(Clone, Debug)]
pub struct MemoryImage {
    pub(crate) order: ByteOrder,
    pub(crate) initial: Arc<[Chunk]>,
    /// The chunks that differ from the initial ones, in order.
    pub(crate) changed: Vec<(usize, Chunk)>,
    /// The address and type of each NaN whose bits are not known, in order.
    pub(crate) nans: Vec<(u64, Scalar)>,
}

/// Only images of one program's memory can be equal.
impl PartialEq for MemoryImage {
    fn eq(&self, other: &Self) -> bool {
        self.changed == other.changed && self.nans == other.nans
    }
}

impl MemoryImage {
    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        let mut changed = self.changed.iter().peekable();
        self.initial.iter().enumerate().map(move |(index, initial)| {
            changed.next_if(|(at, _)| *at == index).map_or(initial, |(_, chunk)| chunk)
        })
    }

    /// Every byte from [`GLOBALS_BASE`] on, with zeros for the bits that are not known.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.chunks().map(|chunk| chunk.bits).collect::<Vec<_>>().into_flattened()
    }

    /// The byte at an address in global memory.
    pub fn byte(&self, address: u64) -> ByteValue {
        let offset = (address - GLOBALS_BASE) as usize;
        let chunk = match self.changed.binary_search_by_key(&(offset / CHUNK), |(at, _)| *at) {
            Ok(found) => &self.changed[found].1,
            Err(_) => &self.initial[offset / CHUNK],
        };
        ByteValue { bits: chunk.bits[offset % CHUNK], known: chunk.known[offset % CHUNK] }
    }

    /// The initial contents, with the bytes at these addresses unknown.
    pub(crate) fn initial_without(&self, addresses: &[Range<u64>]) -> Arc<[Chunk]> {
        let mut chunks = self.initial.to_vec();
        chunks.iter_mut().enumerate().for_each(|(index, chunk)| chunk.forget(index, addresses));
        chunks.into()
    }

    /// Stops comparing these addresses. `initial` is [`Self::initial_without`] them.
    pub(crate) fn forget(&mut self, addresses: &[Range<u64>], initial: &Arc<[Chunk]>) {
        self.initial = Arc::clone(initial);
        self.changed.iter_mut().for_each(|(index, chunk)| chunk.forget(*index, addresses));
        self.nans.retain(|(address, _)| !addresses.iter().any(|range| range.contains(address)));
    }

    /// The type of the NaN that starts at `address`, if its bits are not known.
    pub fn nan_at(&self, address: u64) -> Option<Scalar> {
        self.nans.iter().find(|(at, _)| *at == address).map(|(_, ty)| *ty)
    }

    /// The address of a byte or NaN that is wrong in `actual`, which holds the
    /// [`MemoryMap::size`](super::MemoryMap::size) bytes from [`GLOBALS_BASE`] on.
    pub fn first_difference(&self, actual: &[u8]) -> Option<u64> {
        let chunks = &actual.as_chunks::<CHUNK>().0[..self.initial.len()];
        let wrong_byte =
            self.chunks().zip(chunks).enumerate().find_map(|(index, (expected, actual))| {
                Some(GLOBALS_BASE + (index * CHUNK + expected.first_difference(actual)?) as u64)
            });
        let is_wrong = |(address, ty): &&(u64, Scalar)| {
            let size = ty.fixed_bits().unwrap_or_default() as usize / 8;
            !is_nan(*ty, self.order.read(&actual[(address - GLOBALS_BASE) as usize..][..size]))
        };
        wrong_byte.or_else(|| self.nans.iter().find(is_wrong).map(|(address, _)| *address))
    }

    /// The address of each byte that is not as it was at the start of the call.
    pub fn changed_addresses(&self) -> impl Iterator<Item = u64> {
        self.changed.iter().flat_map(|(index, now)| {
            let before = &self.initial[*index];
            (0..CHUNK)
                .filter(|at| {
                    (now.bits[*at], now.known[*at]) != (before.bits[*at], before.known[*at])
                })
                .map(move |at| GLOBALS_BASE + (index * CHUNK + at) as u64)
        })
    }

    /// Whether the call left something new that a machine could get wrong.
    pub fn has_defined_change(&self) -> bool {
        !self.nans.is_empty() || self.changed_addresses().any(|at| self.byte(at).known != 0)
    }
}
