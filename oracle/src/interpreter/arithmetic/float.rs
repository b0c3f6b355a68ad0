//! Floating operations on one lane of 32 or 64 bits.
//!
//! `float` arithmetic is done in `f64` and rounded again. For the basic operations that is exact,
//! because 53 bits are more than twice 24 plus two; only `fma` needs `f32` itself.

use phidiff_ir::{BinaryOp, Flags, FloatPredicate};

use super::integer::sign_bit;
use crate::reference::LaneValue::{self, Arbitrary, Known, SomeNan};

/// The lane's number, if it is known to be one or to be a NaN.
#[inline]
pub fn read(width: u32, lane: LaneValue) -> Option<f64> {
    match lane {
        Known(bits) => Some(match width {
            32 => f32::from_bits(bits as u32).into(),
            64 => f64::from_bits(bits as u64),
            _ => unreachable!("no floating type has {width} bits"),
        }),
        SomeNan => Some(f64::NAN),
        _ => None,
    }
}

/// Rounds the result of an operation, which does not fix the bits of a NaN.
#[inline]
pub fn write(width: u32, number: f64) -> LaneValue {
    match width {
        _ if number.is_nan() => SomeNan,
        32 => Known((number as f32).to_bits().into()),
        64 => Known(number.to_bits().into()),
        _ => unreachable!("no floating type has {width} bits"),
    }
}

/// Applies `operation` if every operand can be read.
#[inline]
fn with_numbers<const N: usize>(
    width: u32,
    operands: [LaneValue; N],
    operation: impl FnOnce([f64; N]) -> LaneValue,
) -> LaneValue {
    let numbers = operands.map(|lane| read(width, lane));
    if numbers.iter().any(Option::is_none) {
        return LaneValue::unknown_from(&operands);
    }
    operation(numbers.map(Option::unwrap_or_default))
}

#[inline]
pub fn binary(op: BinaryOp, width: u32, a: LaneValue, b: LaneValue) -> LaneValue {
    with_numbers(width, [a, b], |[a, b]| {
        use BinaryOp::*;
        let exact = match op {
            FAdd => a + b,
            FSub => a - b,
            FMul => a * b,
            FDiv => a / b,
            FRem => a % b,
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor => {
                unreachable!("`{op}` is an operation on integers")
            }
        };
        write(width, exact)
    })
}

/// Changes the sign bit alone, also of a NaN.
fn with_sign(width: u32, lane: LaneValue, negative: impl FnOnce(bool) -> bool) -> LaneValue {
    let Known(bits) = lane else { return lane };
    let sign = sign_bit(width);
    Known(if negative(bits & sign != 0) { bits | sign } else { bits & !sign })
}

pub fn negate(width: u32, lane: LaneValue) -> LaneValue {
    with_sign(width, lane, |negative| !negative)
}

pub fn compare(predicate: FloatPredicate, width: u32, a: LaneValue, b: LaneValue) -> LaneValue {
    use FloatPredicate::*;
    with_numbers(width, [a, b], |[a, b]| {
        LaneValue::from_bool(match a.partial_cmp(&b) {
            Some(std::cmp::Ordering::Less) => {
                matches!(predicate, Olt | Ole | One | Ord | Ult | Ule | Une | True)
            }
            Some(std::cmp::Ordering::Equal) => {
                matches!(predicate, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True)
            }
            Some(std::cmp::Ordering::Greater) => {
                matches!(predicate, Ogt | Oge | One | Ord | Ugt | Uge | Une | True)
            }
            None => matches!(predicate, Uno | Ueq | Ugt | Uge | Ult | Ule | Une | True),
        })
    })
}

pub fn unary(width: u32, lane: LaneValue, exact: fn(f64) -> f64) -> LaneValue {
    with_numbers(width, [lane], |[number]| write(width, exact(number)))
}

pub fn absolute(width: u32, lane: LaneValue) -> LaneValue {
    with_sign(width, lane, |_| false)
}

pub fn copy_sign(width: u32, [a, b]: [LaneValue; 2]) -> LaneValue {
    match b {
        Known(sign) => with_sign(width, a, |_| sign & sign_bit(width) != 0),
        _ => LaneValue::unknown_from(&[a, b]),
    }
}

/// `minimum` or `maximum`.
pub fn pick_or_nan(is_min: bool, width: u32, [a, b]: [LaneValue; 2]) -> LaneValue {
    with_numbers(width, [a, b], |[x, y]| match x.total_cmp(&y).is_lt() == is_min {
        _ if x.is_nan() || y.is_nan() => SomeNan,
        true => a,
        false => b,
    })
}

/// `fmuladd`, which is known where it makes no difference whether the product is rounded.
pub fn fused_or_not(width: u32, [a, b, c]: [LaneValue; 3]) -> LaneValue {
    let unfused = binary(BinaryOp::FAdd, width, binary(BinaryOp::FMul, width, a, b), c);
    if unfused == fused(width, [a, b, c]) { unfused } else { Arbitrary }
}

pub fn fused(width: u32, operands: [LaneValue; 3]) -> LaneValue {
    with_numbers(width, operands, |[a, b, c]| match width {
        32 => write(width, (a as f32).mul_add(b as f32, c as f32).into()),
        _ => write(width, a.mul_add(b, c)),
    })
}

/// `minnum` or `maxnum`. LLVM's versions and targets disagree about signalling NaNs, which some
/// NaN may be, and about zeros of unlike sign.
pub fn pick_number(is_min: bool, width: u32, [a, b]: [LaneValue; 2]) -> LaneValue {
    let quiet_bit = if width == 32 { 1 << 22 } else { 1 << 51 };
    let is_quiet = |lane| matches!(lane, Known(bits) if bits & quiet_bit != 0);
    with_numbers(width, [a, b], |[x, y]| match (x.is_nan(), y.is_nan()) {
        (true, true) => SomeNan,
        (true, false) if is_quiet(a) => b,
        (false, true) if is_quiet(b) => a,
        (false, false) if x != y && (x < y) == is_min => a,
        (false, false) if x != y || a == b => b,
        _ => Arbitrary,
    })
}

/// Whether `nnan` or `ninf` in `flags` may rule the lane out.
pub fn may_break(flags: Flags, width: u32, lane: LaneValue) -> bool {
    read(width, lane).is_none_or(|number| {
        flags.contains(Flags::NNAN) && number.is_nan()
            || flags.contains(Flags::NINF) && number.is_infinite()
    })
}

/// What is left of a lane that passes through an x87 register, which quiets NaNs.
pub fn through_x87(width: u32, lane: LaneValue) -> LaneValue {
    if read(width, lane).is_some_and(f64::is_nan) { SomeNan } else { lane }
}
