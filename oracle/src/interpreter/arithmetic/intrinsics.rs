//! Integer intrinsics on one lane of `width` bits.

use phidiff_ir::{BinaryOp, Flags, Intrinsic};

use super::integer::{self, poison_if, sign_bit, wraps_signed, wraps_unsigned};
use crate::reference::LaneValue::{self, Known, Poison};
use crate::reference::{mask, signed};

/// An intrinsic whose operands and result are of one type. Operands that it lacks must be known.
pub fn lanewise(
    intrinsic: Intrinsic,
    flags: Flags,
    width: u32,
    operands: [LaneValue; 3],
) -> LaneValue {
    let [a, b, c] = operands.map(LaneValue::bits);
    let is_shift = matches!(intrinsic, Intrinsic::SShlSat | Intrinsic::UShlSat);
    if is_shift && b.is_none_or(|amount| amount >= width.into()) {
        return Poison;
    }
    let (Some(a), Some(b), Some(c)) = (a, b, c) else { return integer::unknown(flags, &operands) };
    let edge = if intrinsic == Intrinsic::Abs { sign_bit(width) } else { 0 };
    let poisoned = flags.contains(Flags::EDGE_IS_POISON) && a == edge;
    poison_if(poisoned, known(intrinsic, width, a, b, c) & mask(width))
}

fn known(intrinsic: Intrinsic, width: u32, a: u128, b: u128, c: u128) -> u128 {
    let spare = 128 - width;
    let (signed_a, signed_b) = (signed(a, width), signed(b, width));
    let greatest = (sign_bit(width) - 1) as i128;
    let clamp = |number: i128| number.clamp(!greatest, greatest) as u128;
    let funnel = || (c % u128::from(width)) as u32;
    match intrinsic {
        Intrinsic::Bswap => a.swap_bytes() >> spare,
        Intrinsic::BitReverse => a.reverse_bits() >> spare,
        Intrinsic::Ctpop => a.count_ones().into(),
        Intrinsic::Ctlz => (a.leading_zeros() - spare).into(),
        Intrinsic::Cttz => a.trailing_zeros().min(width).into(),
        Intrinsic::Fshl => a << funnel() | b.unbounded_shr(width - funnel()),
        Intrinsic::Fshr => a.unbounded_shl(width - funnel()) | b >> funnel(),
        Intrinsic::Abs => signed_a.unsigned_abs(),
        Intrinsic::SMin => signed_a.min(signed_b) as u128,
        Intrinsic::SMax => signed_a.max(signed_b) as u128,
        Intrinsic::UMin => a.min(b),
        Intrinsic::UMax => a.max(b),
        Intrinsic::SAddSat => clamp(signed_a.saturating_add(signed_b)),
        Intrinsic::SSubSat => clamp(signed_a.saturating_sub(signed_b)),
        Intrinsic::UAddSat => a.saturating_add(b).min(mask(width)),
        Intrinsic::USubSat => a.saturating_sub(b),
        Intrinsic::UShlSat => a.saturating_mul(1 << b).min(mask(width)),
        Intrinsic::SShlSat if signed(a << b, width) >> b == signed_a => a << b,
        Intrinsic::SShlSat => clamp(if signed_a < 0 { i128::MIN } else { i128::MAX }),
        other => unreachable!("{other} is not an intrinsic on integer lanes"),
    }
}

/// `scmp` or `ucmp`.
pub fn three_way(is_signed: bool, from: u32, to: u32, a: LaneValue, b: LaneValue) -> LaneValue {
    let flip = if is_signed { sign_bit(from) } else { 0 };
    match (a.bits(), b.bits()) {
        (Some(a), Some(b)) => Known((a ^ flip).cmp(&(b ^ flip)) as i128 as u128 & mask(to)),
        _ => LaneValue::unknown_from(&[a, b]),
    }
}

/// The operation of an overflow intrinsic, and whether it is signed.
pub fn overflow_operation(intrinsic: Intrinsic) -> Option<(BinaryOp, bool)> {
    Some(match intrinsic {
        Intrinsic::SAddOverflow => (BinaryOp::Add, true),
        Intrinsic::UAddOverflow => (BinaryOp::Add, false),
        Intrinsic::SSubOverflow => (BinaryOp::Sub, true),
        Intrinsic::USubOverflow => (BinaryOp::Sub, false),
        Intrinsic::SMulOverflow => (BinaryOp::Mul, true),
        Intrinsic::UMulOverflow => (BinaryOp::Mul, false),
        _ => return None,
    })
}

/// The flag of an overflow intrinsic.
pub fn overflows(
    op: BinaryOp,
    is_signed: bool,
    width: u32,
    a: LaneValue,
    b: LaneValue,
) -> LaneValue {
    let wraps = if is_signed { wraps_signed } else { wraps_unsigned };
    match (a.bits(), b.bits()) {
        (Some(a), Some(b)) => LaneValue::from_bool(wraps(op, width, a, b)),
        _ => LaneValue::unknown_from(&[a, b]),
    }
}

/// A `vector.reduce` intrinsic.
pub fn reduce(intrinsic: Intrinsic, width: u32, lanes: &[LaneValue]) -> LaneValue {
    let combine = |a, b| {
        let binary = |op| integer::binary(op, Flags::empty(), width, a, b);
        let pick = |intrinsic| lanewise(intrinsic, Flags::empty(), width, [a, b, Known(0)]);
        match intrinsic {
            Intrinsic::ReduceAdd => binary(BinaryOp::Add),
            Intrinsic::ReduceMul => binary(BinaryOp::Mul),
            Intrinsic::ReduceAnd => binary(BinaryOp::And),
            Intrinsic::ReduceOr => binary(BinaryOp::Or),
            Intrinsic::ReduceXor => binary(BinaryOp::Xor),
            Intrinsic::ReduceSMin => pick(Intrinsic::SMin),
            Intrinsic::ReduceSMax => pick(Intrinsic::SMax),
            Intrinsic::ReduceUMin => pick(Intrinsic::UMin),
            _ => pick(Intrinsic::UMax),
        }
    };
    lanes.iter().copied().reduce(combine).unwrap_or(Poison)
}
