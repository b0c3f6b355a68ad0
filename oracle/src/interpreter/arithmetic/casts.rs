//! Conversions of one lane from `from` bits to `to` bits. A `bitcast` goes through bytes instead.

use phidiff_ir::{CastOp, Flags};

use super::integer::{self, fits_signed, poison_if, sign_bit};
use super::{float, pointer};
use crate::reference::LaneValue::{self, Address, Known, Poison};
use crate::reference::{mask, signed};

#[inline]
pub fn cast(op: CastOp, flags: Flags, from: u32, to: u32, lane: LaneValue) -> LaneValue {
    match op {
        CastOp::FpTrunc | CastOp::FpExt => {
            float::read(from, lane).map_or(lane, |number| float::write(to, number))
        }
        CastOp::FpToSi | CastOp::FpToUi => float::read(from, lane)
            .map_or(Poison, |number| to_integer(op == CastOp::FpToSi, to, number)),
        CastOp::SiToFp | CastOp::UiToFp => match lane.bits() {
            Some(bits) if is_refused_as_negative(flags, from, bits) => Poison,
            Some(bits) => from_integer(op == CastOp::SiToFp, from, to, bits),
            None => integer::unknown(flags, &[lane]),
        },
        CastOp::SExt => resize(true, flags, from, to, lane),
        CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Bitcast => {
            resize(false, flags, from, to, lane)
        }
    }
}

fn is_refused_as_negative(flags: Flags, width: u32, bits: u128) -> bool {
    flags.contains(Flags::NNEG) && bits & sign_bit(width) != 0
}

#[inline]
fn resize(is_signed: bool, flags: Flags, from: u32, to: u32, lane: LaneValue) -> LaneValue {
    let Some(bits) = lane.bits() else {
        return match lane {
            Address { object, bits } => pointer::resize_hidden(object, bits, flags, from, to),
            _ => integer::unknown(flags, &[lane]),
        };
    };
    let resized = if is_signed { signed(bits, from) as u128 } else { bits } & mask(to);
    let poisoned = is_refused_as_negative(flags, from, bits)
        || flags.contains(Flags::NUW) && resized != bits
        || flags.contains(Flags::NSW) && !fits_signed(signed(bits, from), to);
    match lane {
        Address { object, .. } if !poisoned && matches!(to, 32 | 64) => {
            Address { object, bits: resized as u64 }
        }
        _ => poison_if(poisoned, resized),
    }
}

fn to_integer(is_signed: bool, width: u32, number: f64) -> LaneValue {
    let half = sign_bit(width) as f64;
    let range = if is_signed { -half..half } else { 0.0..2.0 * half };
    poison_if(!range.contains(&number.trunc()), saturate(is_signed, width, number))
}

/// `fptosi.sat` or `fptoui.sat`.
pub fn to_integer_saturating(is_signed: bool, from: u32, to: u32, lane: LaneValue) -> LaneValue {
    float::read(from, lane).map_or(lane, |number| Known(saturate(is_signed, to, number)))
}

fn saturate(is_signed: bool, width: u32, number: f64) -> u128 {
    if is_signed {
        let greatest = (sign_bit(width) - 1) as i128;
        (number as i128).clamp(!greatest, greatest) as u128 & mask(width)
    } else {
        (number as u128).min(mask(width))
    }
}

/// Rounds once, straight to the result's precision.
fn from_integer(is_signed: bool, from: u32, to: u32, bits: u128) -> LaneValue {
    Known(match (is_signed, to) {
        (true, 32) => (signed(bits, from) as f32).to_bits().into(),
        (true, 64) => (signed(bits, from) as f64).to_bits().into(),
        (false, 32) => (bits as f32).to_bits().into(),
        (false, 64) => (bits as f64).to_bits().into(),
        _ => unreachable!("no floating type has {to} bits"),
    })
}
