//! Arithmetic that keeps an address tied to its object.
//!
//! The address of a stack object or a function is *hidden*: only its offset is known. What is also
//! known is that such objects lie well inside the lower 2 GiB, so an address near one is positive,
//! is not null and fits in 32 bits.

use std::ops::RangeInclusive;

use phidiff_ir::{BinaryOp, Flags};

use super::integer::{self, fits_signed};
use crate::reference::LaneValue::{self, Address, Known, Poison};
use crate::reference::{MAX_STACK_BYTES, Object, mask, signed};

const NEAR_OFFSETS: RangeInclusive<i128> = -4096..=MAX_STACK_BYTES as i128;

/// The offset of a hidden address that is near its object.
pub fn near_offset(bits: u64, width: u32) -> Option<i128> {
    Some(signed(bits.into(), width)).filter(|offset| NEAR_OFFSETS.contains(offset))
}

/// `add` or `sub`, if the operands are such that an object carries over or cancels.
pub fn add_or_subtract(
    op: BinaryOp,
    flags: Flags,
    width: u32,
    a: LaneValue,
    b: LaneValue,
) -> Option<LaneValue> {
    let (object, bits, amount) = match (op, a, b) {
        (BinaryOp::Add | BinaryOp::Sub, Address { object, bits }, Known(amount))
        | (BinaryOp::Add, Known(amount), Address { object, bits }) => (object, bits, amount),
        (BinaryOp::Sub, Address { object, bits }, Address { object: other, bits: other_bits })
            if object == other && !object.has_known_address() =>
        {
            return Some(hidden_difference(flags, width, bits, other_bits));
        }
        _ => return None,
    };
    let is_hidden = !object.has_known_address();
    let checked = if is_hidden { Flags::empty() } else { flags };
    let Known(moved) = integer::known_binary(op, checked, width, bits.into(), amount) else {
        return Some(Poison);
    };
    let stays_near = near_offset(bits, width).and(near_offset(moved as u64, width)).is_some();
    let may_wrap = flags.intersects(Flags::NUW | Flags::NSW) && !stays_near
        || flags.contains(Flags::NUW) && signed(amount, width) < 0;
    Some(if is_hidden && may_wrap { Poison } else { Address { object, bits: moved as u64 } })
}

fn hidden_difference(flags: Flags, width: u32, a: u64, b: u64) -> LaneValue {
    let may_wrap = match (near_offset(a, width), near_offset(b, width)) {
        (Some(a), Some(b)) => flags.contains(Flags::NUW) && a < b,
        _ => flags.intersects(Flags::NUW | Flags::NSW),
    };
    integer::poison_if(may_wrap, u128::from(a.wrapping_sub(b)) & mask(width))
}

/// Moves a hidden address from a lane of `from` bits to one of `to` bits.
pub fn resize_hidden(object: Object, bits: u64, flags: Flags, from: u32, to: u32) -> LaneValue {
    let keeps_low_bits = to <= from && flags.is_empty();
    match near_offset(bits, from) {
        _ if !matches!(to, 32 | 64) => integer::unknown(flags, &[]),
        Some(offset) => Address { object, bits: (offset as u128 & mask(to)) as u64 },
        None if keeps_low_bits => Address { object, bits: bits & mask(to) as u64 },
        None => integer::unknown(flags, &[]),
    }
}

/// One lane of a `getelementptr`, taken an index at a time.
pub struct Walk {
    flags: Flags,
    width: u32,
    object: Option<Object>,
    /// The address so far, or its offset if it is hidden. It has not been wrapped to `width`.
    position: i128,
    moved: i128,
    /// Where `inbounds` lets the address be.
    bounds: Option<RangeInclusive<i128>>,
    poisoned: bool,
}

impl Walk {
    /// `bounds` gives the extent of the base's object, in the terms of the base's bits.
    pub fn new(
        base: LaneValue,
        flags: Flags,
        width: u32,
        bounds: impl FnOnce() -> Option<RangeInclusive<i128>>,
    ) -> Option<Self> {
        let (object, position) = match base {
            Known(0) => (Some(Object::Null), 0),
            Known(bits) => (None, bits as i128),
            Address { object, bits } if object.has_known_address() => (Some(object), bits.into()),
            Address { object, bits } => (Some(object), signed(bits.into(), width)),
            _ => return None,
        };
        let inbounds = flags.contains(Flags::INBOUNDS);
        let flags = if inbounds { flags | Flags::NUSW } else { flags };
        let bounds = inbounds.then(bounds).flatten();
        Some(Self { flags, width, object, position, moved: 0, bounds, poisoned: false })
    }

    /// Adds `stride` times an index of `index_width` bits.
    pub fn advance(&mut self, index: u128, index_width: u32, stride: u64) {
        if index == 0 {
            return;
        }
        let whole = signed(index, index_width);
        let narrowed = signed(whole as u128, self.width);
        let distance = narrowed * i128::from(stride);
        let before = self.position;
        self.position = before.wrapping_add(distance);
        self.moved = self.moved.wrapping_add(distance);
        if self.flags.intersects(Flags::NUSW | Flags::NUW) {
            let space = match self.object {
                Some(object) if !object.has_known_address() => NEAR_OFFSETS,
                _ => 0..=mask(self.width) as i128,
            };
            let stays_in = |range: &RangeInclusive<i128>| {
                range.contains(&before) && range.contains(&self.position)
            };
            let fits = fits_signed(distance, self.width) && fits_signed(self.moved, self.width);
            self.poisoned |= !(narrowed == whole && fits && stays_in(&space))
                || self.flags.contains(Flags::NUW) && narrowed < 0
                || self.flags.contains(Flags::INBOUNDS)
                    && !self.bounds.as_ref().is_some_and(stays_in);
        }
    }

    pub fn finish(self) -> LaneValue {
        let bits = self.position as u128 & mask(self.width);
        match self.object {
            _ if self.poisoned => Poison,
            Some(Object::Null) if bits == 0 => Known(0),
            Some(object) => Address { object, bits: bits as u64 },
            None => Known(bits),
        }
    }
}

/// Stand-ins that are ordered as two addresses are, of which one at least is hidden.
pub fn comparable(a: LaneValue, b: LaneValue, width: u32) -> Option<(u128, u128)> {
    let stand_in = |bits| Some((near_offset(bits, width)? - NEAR_OFFSETS.start() + 1) as u128);
    match (a, b) {
        (Address { object, bits }, Address { object: other, bits: other_bits }) => {
            (object == other).then(|| stand_in(bits).zip(stand_in(other_bits)))?
        }
        (Address { bits, .. }, Known(0)) => Some((stand_in(bits)?, 0)),
        (Known(0), Address { bits, .. }) => Some((0, stand_in(bits)?)),
        _ => None,
    }
}
