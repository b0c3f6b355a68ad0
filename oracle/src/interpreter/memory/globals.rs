//! Global memory: its initial contents, and a record of changes that makes a reset cheap.

use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use phidiff_ir::{
    Aggregate, ByteOrder, Constant, DataLayout, Initializer, Lane, Module, Scalar, Symbol, Target,
    Type,
};
use smallvec::SmallVec;

use super::bytes::{Byte, Codec, Format};
use crate::reference::{
    CHUNK, Chunk, FunctionAddress, GLOBALS_BASE, LaneValue, MemoryImage, MemoryMap, PADDING_BYTE,
};

pub struct Globals {
    bytes: Vec<Byte>,
    order: ByteOrder,
    initial: Arc<[Chunk]>,
    pub function_addresses: Vec<FunctionAddress>,
    is_written: FixedBitSet,
    /// Each written chunk, with what it held at first.
    undo: Vec<(usize, [Byte; CHUNK])>,
}

impl Globals {
    pub fn new(module: &Module, target: Target, map: &MemoryMap, codec: &mut Codec) -> Self {
        let bytes = vec![Byte::Known(PADDING_BYTE); map.size()];
        let layout = module.layout(target);
        let mut filler = Filler { layout, map, codec, bytes, function_addresses: Vec::new() };
        for (id, global) in &module.globals {
            let initializer = global.initializer.as_ref().unwrap_or(&Initializer::Zero);
            filler.fill((map.address(id) - GLOBALS_BASE) as usize, global.ty, initializer);
        }
        let Filler { bytes, function_addresses, .. } = filler;
        let initial: Arc<[Chunk]> = bytes.as_chunks().0.iter().map(comparable).collect();
        let is_written = FixedBitSet::with_capacity(initial.len());
        Self {
            bytes,
            order: target.byte_order(),
            initial,
            function_addresses,
            is_written,
            undo: Vec::new(),
        }
    }

    #[inline]
    pub fn bytes(&self, range: Range<usize>) -> &[Byte] {
        &self.bytes[range]
    }

    #[inline]
    pub fn bytes_mut(&mut self, range: Range<usize>) -> &mut [Byte] {
        for chunk in range.start / CHUNK..range.end.div_ceil(CHUNK) {
            if !self.is_written.put(chunk) {
                self.undo.push((chunk, self.bytes.as_chunks().0[chunk]));
            }
        }
        &mut self.bytes[range]
    }

    pub fn reset(&mut self) {
        for (chunk, bytes) in &self.undo {
            self.bytes.as_chunks_mut().0[*chunk] = *bytes;
            self.is_written.remove(*chunk);
        }
        self.undo.clear();
    }

    pub fn initial_image(&self) -> MemoryImage {
        MemoryImage {
            order: self.order,
            initial: self.initial.clone(),
            changed: Vec::new(),
            nans: Vec::new(),
        }
    }

    pub fn image(&self, codec: &Codec) -> MemoryImage {
        let mut image = self.initial_image();
        for index in self.is_written.ones() {
            let chunk = comparable(&self.bytes.as_chunks().0[index]);
            if chunk.known != [u8::MAX; CHUNK] {
                for offset in
                    (0..CHUNK).filter(|at| chunk.known[*at] == 0).map(|at| index * CHUNK + at)
                {
                    if let Some(size) = codec.nan_size(&self.bytes[offset..]) {
                        let ty = if size == 4 { Scalar::FLOAT } else { Scalar::DOUBLE };
                        image.nans.push((GLOBALS_BASE + offset as u64, ty));
                    }
                }
            }
            if chunk != self.initial[index] {
                image.changed.push((index, chunk));
            }
        }
        image
    }
}

fn comparable(bytes: &[Byte; CHUNK]) -> Chunk {
    let mut chunk = Chunk { bits: [0; CHUNK], known: [0; CHUNK] };
    for (index, byte) in bytes.iter().enumerate() {
        let value = byte.value();
        (chunk.bits[index], chunk.known[index]) = (value.bits, value.known);
    }
    chunk
}

/// Writes initializers. It recurses on the nesting of types, which the parser limits.
struct Filler<'a> {
    layout: DataLayout,
    map: &'a MemoryMap,
    codec: &'a mut Codec,
    bytes: Vec<Byte>,
    function_addresses: Vec<FunctionAddress>,
}

impl Filler<'_> {
    fn fill(&mut self, start: usize, ty: Type, initializer: &Initializer) {
        let size = self.layout.size(ty) as usize;
        let is_zero = matches!(initializer, Initializer::Zero);
        let bytes = &mut self.bytes[start..start + size];
        bytes.fill(if is_zero { Byte::Known(0) } else { Byte::ARBITRARY });
        match (initializer, ty.aggregate()) {
            (Initializer::Value(constant), _) => self.fill_value(start, constant),
            (Initializer::Bytes(known), _) => {
                bytes.iter_mut().zip(known).for_each(|(byte, known)| *byte = Byte::Known(*known));
            }
            (Initializer::Aggregate(parts), _) => self.fill_parts(start, ty, parts.iter()),
            (Initializer::Undef, _) => {}
            (Initializer::Zero, _) if size == 0 || !self.has_padding_bits(ty) => {}
            (Initializer::Zero, None) => self.fill_value(start, &Constant::zero(ty)),
            (Initializer::Zero, _) => self.fill_parts(start, ty, std::iter::repeat(initializer)),
        }
    }

    fn fill_parts<'i>(
        &mut self,
        start: usize,
        ty: Type,
        parts: impl Iterator<Item = &'i Initializer>,
    ) {
        match ty.aggregate() {
            None => {}
            Some(&Aggregate::Array(element, length)) => {
                let stride = self.layout.size(element) as usize;
                for (index, part) in (0..length as usize).zip(parts) {
                    self.fill(start + index * stride, element, part);
                }
            }
            Some(Aggregate::Struct { fields, packed }) => {
                let ranges = self.layout.field_ranges(fields, *packed);
                for ((field, range), part) in fields.iter().zip(ranges).zip(parts) {
                    self.fill(start + range.start as usize, *field, part);
                }
            }
        }
    }

    fn fill_value(&mut self, start: usize, constant: &Constant) {
        let format = Format::new(constant.ty, self.layout.target);
        let resolve = |lane: &Lane| self.map.resolve(*lane, format.width.into());
        let lanes: SmallVec<[LaneValue; 4]> = constant.lanes.iter().map(resolve).collect();
        self.codec.encode(format, &lanes, &mut self.bytes[start..][..format.size()]);
        let size = usize::from(format.width / 8);
        for (index, lane) in constant.lanes.iter().enumerate() {
            if let Lane::Address { symbol: Symbol::Function(function), offset } = *lane {
                let address = GLOBALS_BASE + (start + index * size) as u64;
                self.function_addresses.push(FunctionAddress { address, size, function, offset });
            }
        }
    }

    fn has_padding_bits(&self, ty: Type) -> bool {
        match ty.aggregate() {
            None => Format::new(ty, self.layout.target).is_padded(),
            Some(it) => it.member_types().iter().any(|ty| self.has_padding_bits(*ty)),
        }
    }
}
