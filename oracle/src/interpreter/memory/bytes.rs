//! How lanes lie in memory.
//!
//! As in LLVM's Language Reference, a value is stored as one integer with its lanes packed bit by bit.
//! Lane 0 has the lowest bits on a little-endian target and the highest on a big-endian one. So the
//! work is done for little-endian, and big-endian reverses the lanes on one side and the bytes on
//! the other.

use phidiff_ir::{ByteOrder, MAX_VECTOR_BITS, Target, Type};
use smallvec::SmallVec;

use crate::reference::{ByteValue, LaneValue, Object, mask};

/// The most bytes that one value occupies.
const MAX_VALUE_BYTES: usize = MAX_VECTOR_BITS as usize / 8;

/// What a run needs to know of a type. A pointer is an integer here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub lanes: u16,
    pub width: u8,
    pub is_float: bool,
}

impl Format {
    pub fn new(ty: Type, target: Target) -> Self {
        let width = target.scalar_bits(ty.element()) as u8;
        Self { lanes: ty.lanes() as u16, width, is_float: ty.element().is_float() }
    }

    fn bits(self) -> usize {
        usize::from(self.lanes) * usize::from(self.width)
    }

    pub fn size(self) -> usize {
        self.bits().div_ceil(8)
    }

    pub fn is_padded(self) -> bool {
        !self.bits().is_multiple_of(8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    Known(u8),
    Poison,
    /// A byte with arbitrary bits in it.
    Partial(ByteValue),
    /// The highest byte of a value with padding bits, which only a load of that shape may read.
    Padded {
        value: ByteValue,
        lanes: u16,
        width: u8,
    },
    /// Byte `index` of a [`Whole`], from its lowest, with its bits if they are known.
    Piece {
        whole: u32,
        index: u8,
        bits: Option<u8>,
    },
}

impl Byte {
    pub const ARBITRARY: Self = Self::Partial(ByteValue { bits: 0, known: 0 });

    #[inline]
    pub fn value(self) -> ByteValue {
        match self {
            Self::Known(bits) | Self::Piece { bits: Some(bits), .. } => {
                ByteValue { bits, known: u8::MAX }
            }
            Self::Partial(value) | Self::Padded { value, .. } => value,
            Self::Poison | Self::Piece { bits: None, .. } => ByteValue { bits: 0, known: 0 },
        }
    }
}

/// A stored lane that says more than its bytes do, as long as they stay together.
#[derive(Clone, Copy, Debug)]
enum Whole {
    Address { object: Object, bits: u64 },
    Nan { size: usize },
}

/// Turns lanes into bytes and back.
#[derive(Debug)]
pub struct Codec {
    order: ByteOrder,
    wholes: Vec<Whole>,
}

impl Codec {
    pub fn new(order: ByteOrder) -> Self {
        Self { order, wholes: Vec::new() }
    }

    /// A mark for [`forget_since`](Self::forget_since).
    pub fn mark(&self) -> usize {
        self.wholes.len()
    }

    /// Frees what the bytes encoded since `mark` refer to. Those bytes must be gone.
    pub fn forget_since(&mut self, mark: usize) {
        self.wholes.truncate(mark);
    }

    #[inline]
    pub fn encode(&mut self, format: Format, lanes: &[LaneValue], bytes: &mut [Byte]) {
        match self.order {
            ByteOrder::Little => self.encode_little(format, lanes, bytes),
            ByteOrder::Big => self.encode_big(format, lanes, bytes),
        }
    }

    #[inline(never)]
    fn encode_big(&mut self, format: Format, lanes: &[LaneValue], bytes: &mut [Byte]) {
        let bytes = &mut bytes[..format.size()];
        self.encode_little(format, &reversed(lanes), bytes);
        bytes.reverse();
    }

    #[inline]
    fn encode_little(&mut self, format: Format, lanes: &[LaneValue], bytes: &mut [Byte]) {
        if !format.width.is_multiple_of(8) {
            return pack(format, lanes, bytes);
        }
        for (lane, bytes) in lanes.iter().zip(bytes.chunks_mut(usize::from(format.width / 8))) {
            match *lane {
                LaneValue::Known(bits) => {
                    bytes
                        .iter_mut()
                        .zip(bits.to_le_bytes())
                        .for_each(|(b, bits)| *b = Byte::Known(bits));
                }
                LaneValue::Arbitrary => bytes.fill(Byte::ARBITRARY),
                LaneValue::Poison => bytes.fill(Byte::Poison),
                LaneValue::SomeNan => self.split(Whole::Nan { size: bytes.len() }, None, bytes),
                LaneValue::Address { object, bits } => {
                    self.split(Whole::Address { object, bits }, lane.bits(), bytes);
                }
            }
        }
    }

    fn split(&mut self, whole: Whole, bits: Option<u128>, bytes: &mut [Byte]) {
        self.wholes.push(whole);
        let whole = self.wholes.len() as u32 - 1;
        for (byte, index) in bytes.iter_mut().zip(0..) {
            *byte =
                Byte::Piece { whole, index, bits: bits.map(|bits| (bits >> (8 * index)) as u8) };
        }
    }

    /// Reads lanes as a `load` does.
    #[inline]
    pub fn load(&self, format: Format, bytes: &[Byte], lanes: &mut [LaneValue]) {
        let was_stored_alike = || {
            let highest = match self.order {
                ByteOrder::Little => bytes.last(),
                ByteOrder::Big => bytes.first(),
            };
            matches!(highest, Some(Byte::Padded { lanes, width, .. })
                if (*lanes, *width) == (format.lanes, format.width))
        };
        if format.is_padded() && !was_stored_alike() {
            lanes.fill(LaneValue::Poison);
        } else {
            self.decode(format, bytes, lanes);
        }
    }

    /// Reinterprets `lanes`, which hold a value of format `from`, in place.
    pub fn bitcast(&mut self, from: Format, to: Format, lanes: &mut Vec<LaneValue>) {
        let (mark, mut bytes) = (self.mark(), [Byte::Poison; MAX_VALUE_BYTES]);
        let bytes = &mut bytes[..from.size()];
        self.encode(from, lanes, bytes);
        lanes.resize(to.lanes.into(), LaneValue::Poison);
        self.decode(to, bytes, lanes);
        self.forget_since(mark);
    }

    #[inline]
    fn decode(&self, format: Format, bytes: &[Byte], lanes: &mut [LaneValue]) {
        match self.order {
            ByteOrder::Little => self.decode_little(format, bytes, lanes),
            ByteOrder::Big => self.decode_big(format, bytes, lanes),
        }
    }

    #[inline(never)]
    fn decode_big(&self, format: Format, bytes: &[Byte], lanes: &mut [LaneValue]) {
        self.decode_little(format, &reversed(&bytes[..format.size()]), lanes);
        lanes.reverse();
    }

    #[inline]
    fn decode_little(&self, format: Format, bytes: &[Byte], lanes: &mut [LaneValue]) {
        let width = usize::from(format.width);
        for (index, lane) in lanes.iter_mut().enumerate() {
            let start = index * width;
            *lane = if width.is_multiple_of(8) {
                let bytes = &bytes[start / 8..][..width / 8];
                plain(bytes)
                    .or_else(|| self.rejoin(format.is_float, bytes))
                    .unwrap_or_else(|| unpack(bytes, 0, width))
            } else {
                unpack(bytes, start, width)
            };
        }
    }

    /// The address or NaN of which `bytes` are the lowest bytes, from the lowest up, if they are enough of it.
    fn rejoin(&self, is_float: bool, bytes: &[Byte]) -> Option<LaneValue> {
        let Byte::Piece { whole: first, .. } = *bytes.first()? else { return None };
        let in_order = bytes.iter().zip(0..).all(|(byte, position)| {
            matches!(*byte, Byte::Piece { whole, index, .. } if (whole, index) == (first, position))
        });
        match self.wholes[first as usize] {
            _ if !in_order => None,
            Whole::Nan { size } => (is_float && size == bytes.len()).then_some(LaneValue::SomeNan),
            Whole::Address { object, bits } => {
                (!is_float && matches!(bytes.len(), 4 | 8)).then(|| LaneValue::Address {
                    object,
                    bits: bits & mask(8 * bytes.len() as u32) as u64,
                })
            }
        }
    }

    /// The size of the NaN that lies whole at the start of `bytes`, if one does.
    pub fn nan_size(&self, bytes: &[Byte]) -> Option<usize> {
        let is_nan = |bytes: &[Byte]| match self.order {
            ByteOrder::Little => self.rejoin(true, bytes).is_some(),
            ByteOrder::Big => self.rejoin(true, &reversed(bytes)).is_some(),
        };
        [4, 8].into_iter().find(|size| bytes.get(..*size).is_some_and(is_nan))
    }
}

fn reversed<T: Copy>(items: &[T]) -> SmallVec<[T; 16]> {
    items.iter().rev().copied().collect()
}

#[inline]
fn plain(bytes: &[Byte]) -> Option<LaneValue> {
    let bits = bytes.iter().try_rfold(0, |bits: u128, byte| match byte {
        Byte::Known(byte) => Some(bits << 8 | u128::from(*byte)),
        _ => None,
    });
    bits.map(LaneValue::Known)
}

/// The pieces of the `width` bits from bit `start` on: for each, its byte, its first bit in that
/// byte, its first bit in the lane, and a mask of its length.
fn pieces(start: usize, width: usize) -> impl Iterator<Item = (usize, usize, usize, u8)> {
    (start / 8..(start + width).div_ceil(8)).map(move |byte| {
        let (first, end) = ((8 * byte).max(start), (8 * byte + 8).min(start + width));
        (byte, first % 8, first - start, u8::MAX >> (8 - (end - first)))
    })
}

fn unpack(bytes: &[Byte], start: usize, width: usize) -> LaneValue {
    let (mut bits, mut is_known) = (0, true);
    for (byte, shift, position, length) in pieces(start, width) {
        if bytes[byte] == Byte::Poison {
            return LaneValue::Poison;
        }
        let value = bytes[byte].value();
        is_known &= (value.known >> shift) & length == length;
        bits |= u128::from((value.bits >> shift) & length) << position;
    }
    if is_known { LaneValue::Known(bits) } else { LaneValue::Arbitrary }
}

/// Stores lanes that are not whole bytes. A poison lane poisons each byte that it touches.
fn pack(format: Format, lanes: &[LaneValue], bytes: &mut [Byte]) {
    let width = usize::from(format.width);
    bytes.fill(Byte::ARBITRARY);
    for (index, lane) in lanes.iter().enumerate() {
        for (byte, shift, position, length) in pieces(index * width, width) {
            match (lane, &mut bytes[byte]) {
                (LaneValue::Poison, byte) => *byte = Byte::Poison,
                (LaneValue::Known(bits), Byte::Partial(value)) => {
                    value.bits |= ((bits >> position) as u8 & length) << shift;
                    value.known |= length << shift;
                }
                _ => {}
            }
        }
    }
    if let (true, Some(last @ Byte::Partial(_))) = (format.is_padded(), bytes.last_mut()) {
        *last = Byte::Padded { value: last.value(), lanes: format.lanes, width: format.width };
    }
}

#[cfg(test)]
mod tests {
    use super::LaneValue::{Known, SomeNan};
    use super::*;

    fn ints(lanes: u16, width: u8) -> Format {
        Format { lanes, width, is_float: false }
    }

    fn stored(codec: &mut Codec, format: Format, lanes: &[LaneValue]) -> Vec<Byte> {
        let mut bytes = vec![Byte::Poison; format.size()];
        codec.encode(format, lanes, &mut bytes);
        let mut loaded = vec![LaneValue::Poison; lanes.len()];
        codec.load(format, &bytes, &mut loaded);
        assert_eq!(loaded, lanes);
        bytes
    }

    #[test]
    fn big_endian_memory_has_lane_0_and_each_highest_byte_first() {
        let bits = |format, lanes: &[LaneValue]| -> Vec<_> {
            let bytes = stored(&mut Codec::new(ByteOrder::Big), format, lanes);
            bytes.iter().map(|byte| byte.value().bits).collect()
        };
        assert_eq!(bits(ints(2, 16), &[Known(0x0102), Known(0x0304)]), [1, 2, 3, 4]);
        // The Language Reference's example for vector types.
        assert_eq!(bits(ints(4, 4), &[1, 2, 3, 5].map(Known)), [0x12, 0x35]);
        assert_eq!(bits(ints(1, 12), &[Known(0xabc)]), [0x0a, 0xbc]);
    }

    #[test]
    fn a_bitcast_follows_the_byte_order() {
        for (order, expected) in [(ByteOrder::Little, 0x5321), (ByteOrder::Big, 0x1235)] {
            let mut lanes = [1, 2, 3, 5].map(Known).to_vec();
            Codec::new(order).bitcast(ints(4, 4), ints(1, 16), &mut lanes);
            assert_eq!(lanes, [Known(expected)]);
        }
    }

    #[test]
    fn big_endian_memory_keeps_addresses_and_nans_whole() {
        let mut codec = Codec::new(ByteOrder::Big);
        let address = LaneValue::Address { object: Object::Stack(3), bits: 8 };
        let (bytes, mut low_half) = (stored(&mut codec, ints(1, 64), &[address]), [Known(0)]);
        codec.load(ints(1, 32), &bytes[4..], &mut low_half);
        assert_eq!(low_half, [address]);
        let floats = Format { is_float: true, ..ints(2, 32) };
        let bytes = stored(&mut codec, floats, &[SomeNan, Known(0)]);
        assert_eq!((codec.nan_size(&bytes), codec.nan_size(&bytes[4..])), (Some(4), None));
    }
}
