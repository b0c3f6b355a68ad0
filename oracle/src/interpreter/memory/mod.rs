//! The memory of a run, and the rules for reaching it through an address.

mod bytes;
mod globals;
mod stack;

use std::ops::{Range, RangeInclusive};

pub use bytes::{Byte, Codec, Format};
use globals::Globals;
use phidiff_ir::{GlobalId, Module, SecondaryMap, Target};
pub use stack::Life;
use stack::Stack;

use crate::reference::{GLOBALS_BASE, LaneValue, MemoryMap, Object, Reason};

/// Bytes that an access is allowed to touch.
#[derive(Clone, Debug)]
pub enum Place {
    /// Offsets from [`GLOBALS_BASE`].
    Global(Range<usize>),
    Stack(Range<usize>),
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub size: u64,
    /// A power of two.
    pub align: u64,
    pub writes: bool,
}

pub struct Memory {
    pub map: MemoryMap,
    pub globals: Globals,
    pub stack: Stack,
    pub codec: Codec,
    is_read_only: SecondaryMap<GlobalId, bool>,
    codec_after_initializers: usize,
}

impl Memory {
    pub fn new(module: &Module, target: Target, map: MemoryMap) -> Self {
        let mut codec = Codec::new(target.byte_order());
        Self {
            globals: Globals::new(module, target, &map, &mut codec),
            stack: Stack::default(),
            is_read_only: module
                .globals
                .iter()
                .map(|(id, global)| (id, global.read_only))
                .collect(),
            codec_after_initializers: codec.mark(),
            codec,
            map,
        }
    }

    pub fn reset(&mut self) {
        self.globals.reset();
        self.stack.reset();
        self.codec.forget_since(self.codec_after_initializers);
    }

    /// The object that an address points into, and the address's bits.
    #[inline]
    fn resolve(&self, pointer: LaneValue) -> Result<(Object, u64), Reason> {
        match pointer {
            LaneValue::Address { object, bits } => Ok((object, bits)),
            LaneValue::Known(bits) => {
                let global = self.map.global_at(bits as u64);
                Ok((global.map_or(Object::Null, Object::Global), bits as u64))
            }
            _ => Err(Reason::UnknownAddress),
        }
    }

    #[inline]
    pub fn locate(&self, pointer: LaneValue, access: Access) -> Result<Place, Reason> {
        let Access { size, align, writes } = access;
        match self.resolve(pointer)? {
            (Object::Stack(id), offset) => {
                self.stack.locate(id, offset, size, align).map(Place::Stack)
            }
            (Object::Global(global), address) => {
                let extent = self.map.range(global);
                if address < extent.start || address.saturating_add(size) > extent.end {
                    Err(Reason::OutOfBounds)
                } else if address & (align - 1) != 0 {
                    Err(Reason::Misaligned)
                } else if writes && self.is_read_only[global] {
                    Err(Reason::ReadOnly)
                } else {
                    let start = (address - GLOBALS_BASE) as usize;
                    Ok(Place::Global(start..start + size as usize))
                }
            }
            (Object::Function(_) | Object::Null, _) => Err(Reason::OutOfBounds),
        }
    }

    /// The bits that an address in the same object as `pointer` may have, one past the end included.
    pub fn bounds(&self, pointer: LaneValue) -> Option<RangeInclusive<i128>> {
        match self.resolve(pointer).ok()?.0 {
            Object::Stack(id) => Some(0..=self.stack.object(id).size.into()),
            Object::Global(global) => {
                let extent = self.map.range(global);
                Some(extent.start.into()..=extent.end.into())
            }
            Object::Function(_) | Object::Null => None,
        }
    }

    /// Whether the address is that of a function, or of a byte that no other object can share.
    pub fn is_unique(&self, pointer: LaneValue) -> bool {
        matches!(pointer, LaneValue::Address { object: Object::Function(_), bits: 0 })
            || self.locate(pointer, Access { size: 1, align: 1, writes: false }).is_ok()
    }

    /// Whether the address is certain to be a multiple of `align`.
    pub fn is_aligned(&self, pointer: LaneValue, align: u64) -> bool {
        let low_bits = match pointer {
            LaneValue::Address { object: Object::Stack(id), bits } => {
                bits | u64::from(self.stack.object(id).align)
            }
            _ => pointer.bits().map_or(1, |bits| bits as u64),
        };
        low_bits & (align - 1) == 0
    }

    #[inline]
    pub fn bytes(&self, place: Place) -> &[Byte] {
        match place {
            Place::Global(range) => self.globals.bytes(range),
            Place::Stack(range) => &self.stack.bytes[range],
        }
    }

    #[inline]
    pub fn bytes_mut(&mut self, place: Place) -> (&mut [Byte], &mut Codec) {
        let bytes = match place {
            Place::Global(range) => self.globals.bytes_mut(range),
            Place::Stack(range) => &mut self.stack.bytes[range],
        };
        (bytes, &mut self.codec)
    }

    #[inline]
    pub fn load(&self, place: Place, format: Format, lanes: &mut [LaneValue]) {
        self.codec.load(format, self.bytes(place), lanes);
    }

    #[inline]
    pub fn store(&mut self, place: Place, format: Format, lanes: &[LaneValue]) {
        let (bytes, codec) = self.bytes_mut(place);
        codec.encode(format, lanes, bytes);
    }
}
