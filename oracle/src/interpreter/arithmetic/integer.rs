//! Integer instructions on one lane of `width` bits.

use phidiff_ir::{BinaryOp, Flags, IntPredicate, RmwOp};

use super::pointer;
use crate::reference::LaneValue::{self, Arbitrary, Known, Poison};
use crate::reference::{Reason, mask, signed};

pub fn fits_signed(number: i128, width: u32) -> bool {
    signed(number as u128, width) == number
}

pub fn sign_bit(width: u32) -> u128 {
    1 << (width - 1)
}

#[inline]
pub fn poison_if(poisoned: bool, bits: u128) -> LaneValue {
    if poisoned { Poison } else { Known(bits) }
}

/// The result of an operation on an unknown operand, which may be one that `flags` rule out.
pub fn unknown(flags: Flags, operands: &[LaneValue]) -> LaneValue {
    if flags.intersects(Flags::POISONING) { Poison } else { LaneValue::unknown_from(operands) }
}

/// Whether `add`, `sub` or `mul` wraps when its operands are read as unsigned.
pub fn wraps_unsigned(op: BinaryOp, width: u32, a: u128, b: u128) -> bool {
    let exact = match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Sub => a.checked_sub(b),
        BinaryOp::Mul => a.checked_mul(b),
        _ => unreachable!("`{op}` does not wrap"),
    };
    exact.is_none_or(|exact| exact > mask(width))
}

/// Whether `add`, `sub` or `mul` wraps when its operands are read as signed.
pub fn wraps_signed(op: BinaryOp, width: u32, a: u128, b: u128) -> bool {
    let (a, b) = (signed(a, width), signed(b, width));
    let exact = match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Sub => a.checked_sub(b),
        BinaryOp::Mul => a.checked_mul(b),
        _ => unreachable!("`{op}` does not wrap"),
    };
    exact.is_none_or(|exact| !fits_signed(exact, width))
}

/// Any integer operation but a division, which alone can be undefined behaviour.
#[inline]
pub fn binary(op: BinaryOp, flags: Flags, width: u32, a: LaneValue, b: LaneValue) -> LaneValue {
    match (a, b) {
        (Known(a), Known(b)) => known_binary(op, flags, width, a, b),
        _ => uncertain_binary(op, flags, width, a, b),
    }
}

#[inline]
pub fn known_binary(op: BinaryOp, flags: Flags, width: u32, a: u128, b: u128) -> LaneValue {
    let wrapped = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::And => return Known(a & b),
        BinaryOp::Or => return poison_if(flags.contains(Flags::DISJOINT) && a & b != 0, a | b),
        BinaryOp::Xor => return Known(a ^ b),
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
            return if b < width.into() { shift(op, flags, width, a, b as u32) } else { Poison };
        }
        BinaryOp::UDiv
        | BinaryOp::SDiv
        | BinaryOp::URem
        | BinaryOp::SRem
        | BinaryOp::FAdd
        | BinaryOp::FSub
        | BinaryOp::FMul
        | BinaryOp::FDiv
        | BinaryOp::FRem => unreachable!("`{op}` is computed elsewhere"),
    };
    let poisoned = flags.contains(Flags::NUW) && wraps_unsigned(op, width, a, b)
        || flags.contains(Flags::NSW) && wraps_signed(op, width, a, b);
    poison_if(poisoned, wrapped & mask(width))
}

#[inline]
fn shift(op: BinaryOp, flags: Flags, width: u32, a: u128, amount: u32) -> LaneValue {
    if op == BinaryOp::Shl {
        let bits = (a << amount) & mask(width);
        let poisoned = flags.contains(Flags::NUW) && bits >> amount != a
            || flags.contains(Flags::NSW) && signed(bits, width) >> amount != signed(a, width);
        return poison_if(poisoned, bits);
    }
    let bits = match op {
        BinaryOp::LShr => a >> amount,
        _ => (signed(a, width) >> amount) as u128 & mask(width),
    };
    poison_if(flags.contains(Flags::EXACT) && a.trailing_zeros() < amount, bits)
}

fn uncertain_binary(
    op: BinaryOp,
    flags: Flags,
    width: u32,
    a: LaneValue,
    b: LaneValue,
) -> LaneValue {
    if let Some(result) = pointer::add_or_subtract(op, flags, width, a, b) {
        return result;
    }
    let (a, b) = (a.number(), b.number());
    if let (Known(a), Known(b)) = (a, b) {
        return known_binary(op, flags, width, a, b);
    }
    let may_shift_too_far = op.is_shift() && b.bits().is_none_or(|amount| amount >= width.into());
    if may_shift_too_far || unknown(flags, &[a, b]) == Poison {
        return Poison;
    }
    let absorbing = match op {
        BinaryOp::And | BinaryOp::Mul => Known(0),
        BinaryOp::Or => Known(mask(width)),
        _ => return Arbitrary,
    };
    if a == absorbing || b == absorbing { absorbing } else { Arbitrary }
}

pub fn divide(
    op: BinaryOp,
    flags: Flags,
    width: u32,
    a: LaneValue,
    b: LaneValue,
) -> Result<LaneValue, Reason> {
    let divisor = b.bits().filter(|divisor| *divisor != 0).ok_or(Reason::BadDivisor)?;
    let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
    if is_signed && divisor == mask(width) && a.bits().is_none_or(|a| a == sign_bit(width)) {
        return Err(Reason::DivisionOverflow);
    }
    let Some(dividend) = a.bits() else { return Ok(unknown(flags, &[a])) };
    let quotient = match is_signed {
        true => (signed(dividend, width) / signed(divisor, width)) as u128,
        false => dividend / divisor,
    };
    let remainder = dividend.wrapping_sub(quotient.wrapping_mul(divisor)) & mask(width);
    Ok(match op {
        BinaryOp::URem | BinaryOp::SRem => Known(remainder),
        _ => poison_if(flags.contains(Flags::EXACT) && remainder != 0, quotient & mask(width)),
    })
}

#[inline]
pub fn compare(predicate: IntPredicate, flags: Flags, width: u32, a: u128, b: u128) -> LaneValue {
    let sign = sign_bit(width);
    let truth = match predicate {
        IntPredicate::Eq => a == b,
        IntPredicate::Ne => a != b,
        IntPredicate::Ugt => a > b,
        IntPredicate::Uge => a >= b,
        IntPredicate::Ult => a < b,
        IntPredicate::Ule => a <= b,
        IntPredicate::Sgt => a ^ sign > b ^ sign,
        IntPredicate::Sge => a ^ sign >= b ^ sign,
        IntPredicate::Slt => a ^ sign < b ^ sign,
        IntPredicate::Sle => a ^ sign <= b ^ sign,
    };
    poison_if(flags.contains(Flags::SAMESIGN) && (a ^ b) & sign != 0, truth.into())
}

#[inline]
pub fn select(condition: LaneValue, if_true: LaneValue, if_false: LaneValue) -> LaneValue {
    match condition {
        Known(0) => if_false,
        Known(_) => if_true,
        _ => LaneValue::unknown_from(&[condition, if_true, if_false]),
    }
}

/// What `atomicrmw` leaves in a cell that held `old`.
pub fn read_modify_write(op: RmwOp, width: u32, old: LaneValue, operand: LaneValue) -> LaneValue {
    let plain = |op| binary(op, Flags::empty(), width, old, operand);
    let known = |result: fn(u128, u128, u128) -> u128| match (old.bits(), operand.bits()) {
        (Some(old), Some(operand)) => Known(result(old, operand, sign_bit(width)) & mask(width)),
        _ => LaneValue::unknown_from(&[old, operand]),
    };
    match op {
        RmwOp::Xchg => operand,
        RmwOp::Add => plain(BinaryOp::Add),
        RmwOp::Sub => plain(BinaryOp::Sub),
        RmwOp::And => plain(BinaryOp::And),
        RmwOp::Or => plain(BinaryOp::Or),
        RmwOp::Xor => plain(BinaryOp::Xor),
        RmwOp::Nand => known(|a, b, _| !(a & b)),
        RmwOp::Max => known(|a, b, sign| (a ^ sign).max(b ^ sign) ^ sign),
        RmwOp::Min => known(|a, b, sign| (a ^ sign).min(b ^ sign) ^ sign),
        RmwOp::UMax => known(|a, b, _| a.max(b)),
        RmwOp::UMin => known(|a, b, _| a.min(b)),
        RmwOp::UIncWrap => known(|a, b, _| if a >= b { 0 } else { a + 1 }),
        RmwOp::UDecWrap => known(|a, b, _| if a == 0 || a > b { b } else { a - 1 }),
        RmwOp::USubCond => known(|a, b, _| a.checked_sub(b).unwrap_or(a)),
        RmwOp::USubSat => known(|a, b, _| a.saturating_sub(b)),
    }
}
