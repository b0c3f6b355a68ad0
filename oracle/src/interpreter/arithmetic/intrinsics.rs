//! What each intrinsic means.

use phidiff_ir::{BinaryOp, Flags, Intrinsic};

use super::integer::{self, sign_bit, wraps_signed, wraps_unsigned};
use super::{casts, float};
use crate::reference::LaneValue::{self, Known, Poison};
use crate::reference::{mask, signed};

/// How an intrinsic gets its result.
pub enum Meaning {
    /// Each lane comes from the same lane of the operands.
    Lanewise(fn(Lanes) -> LaneValue),
    /// The operation's wrapped result, and whether it wrapped.
    Overflow { op: BinaryOp, is_signed: bool },
    /// The lanes of the operand are combined, two at a time from the first on.
    Reduction(fn(Lanes) -> LaneValue),
    /// It needs more than registers.
    Effect(Effect),
}

pub enum Effect {
    /// `memcpy`, `memmove` or `memset`.
    BlockOperation,
    SaveStack,
    RestoreStack,
    StartLifetime,
    EndLifetime,
    Assume,
    /// `prepare` makes a terminator of a trap, and refuses a kernel.
    NeverRun,
}

#[inline]
pub fn meaning(intrinsic: Intrinsic) -> Meaning {
    use {Intrinsic::*, Meaning::*};
    match intrinsic {
        Bswap => Lanewise(|it| it.unsigned(|[a, ..]| a.swap_bytes() >> it.spare())),
        BitReverse => Lanewise(|it| it.unsigned(|[a, ..]| a.reverse_bits() >> it.spare())),
        Ctpop => Lanewise(|it| it.unsigned(|[a, ..]| a.count_ones().into())),
        Ctlz => {
            Lanewise(|it| it.edge(0).unsigned(|[a, ..]| (a.leading_zeros() - it.spare()).into()))
        }
        Cttz => {
            Lanewise(|it| it.edge(0).unsigned(|[a, ..]| a.trailing_zeros().min(it.width).into()))
        }
        Fshl => Lanewise(|it| it.funnel(|a, b, by| a << by | b.unbounded_shr(it.width - by))),
        Fshr => Lanewise(|it| it.funnel(|a, b, by| a.unbounded_shl(it.width - by) | b >> by)),
        Abs => Lanewise(|it| it.edge(sign_bit(it.width)).signed(|[a, ..]| a.wrapping_abs())),
        SMin => Lanewise(signed_min),
        SMax => Lanewise(signed_max),
        UMin => Lanewise(unsigned_min),
        UMax => Lanewise(unsigned_max),
        SCmp => Lanewise(|it| it.signed(|[a, b, _]| a.cmp(&b) as i128)),
        UCmp => Lanewise(|it| it.unsigned(|[a, b, _]| a.cmp(&b) as i128 as u128)),
        SAddSat => Lanewise(|it| it.signed(|[a, b, _]| it.clamp(a.saturating_add(b)))),
        UAddSat => Lanewise(|it| it.unsigned(|[a, b, _]| a.saturating_add(b).min(mask(it.width)))),
        SSubSat => Lanewise(|it| it.signed(|[a, b, _]| it.clamp(a.saturating_sub(b)))),
        USubSat => Lanewise(|it| it.unsigned(|[a, b, _]| a.saturating_sub(b))),
        SShlSat => Lanewise(signed_saturating_shift),
        UShlSat => Lanewise(|it| it.shift(|a, by| a.saturating_mul(1 << by).min(mask(it.width)))),
        Clmul => Lanewise(|it| it.unsigned(|[a, b, _]| carryless_product(a, b))),

        SAddOverflow => Overflow { op: BinaryOp::Add, is_signed: true },
        UAddOverflow => Overflow { op: BinaryOp::Add, is_signed: false },
        SSubOverflow => Overflow { op: BinaryOp::Sub, is_signed: true },
        USubOverflow => Overflow { op: BinaryOp::Sub, is_signed: false },
        SMulOverflow => Overflow { op: BinaryOp::Mul, is_signed: true },
        UMulOverflow => Overflow { op: BinaryOp::Mul, is_signed: false },

        ReduceAdd => Reduction(|it| it.binary(BinaryOp::Add)),
        ReduceMul => Reduction(|it| it.binary(BinaryOp::Mul)),
        ReduceAnd => Reduction(|it| it.binary(BinaryOp::And)),
        ReduceOr => Reduction(|it| it.binary(BinaryOp::Or)),
        ReduceXor => Reduction(|it| it.binary(BinaryOp::Xor)),
        ReduceSMin => Reduction(signed_min),
        ReduceSMax => Reduction(signed_max),
        ReduceUMin => Reduction(unsigned_min),
        ReduceUMax => Reduction(unsigned_max),

        Fabs => Lanewise(|it| float::absolute(it.width, it.operands[0])),
        Sqrt => Lanewise(|it| it.real(f64::sqrt)),
        CopySign => Lanewise(|it| float::copy_sign(it.width, it.two())),
        Floor => Lanewise(|it| it.real(f64::floor)),
        Ceil => Lanewise(|it| it.real(f64::ceil)),
        Trunc => Lanewise(|it| it.real(f64::trunc)),
        Round => Lanewise(|it| it.real(f64::round)),
        Rint | NearbyInt | RoundEven => Lanewise(|it| it.real(f64::round_ties_even)),
        MinNum => Lanewise(|it| float::pick_number(true, it.width, it.two())),
        MaxNum => Lanewise(|it| float::pick_number(false, it.width, it.two())),
        Minimum => Lanewise(|it| float::pick_or_nan(true, it.width, it.two())),
        Maximum => Lanewise(|it| float::pick_or_nan(false, it.width, it.two())),
        Fma => Lanewise(|it| float::fused(it.width, it.operands)),
        FMulAdd => Lanewise(|it| float::fused_or_not(it.width, it.operands)),
        FpToSiSat => Lanewise(|it| it.saturating_conversion(true)),
        FpToUiSat => Lanewise(|it| it.saturating_conversion(false)),

        Expect => Lanewise(|it| it.operands[0]),
        Memcpy | Memmove | Memset => Effect(self::Effect::BlockOperation),
        StackSave => Effect(self::Effect::SaveStack),
        StackRestore => Effect(self::Effect::RestoreStack),
        LifetimeStart => Effect(self::Effect::StartLifetime),
        LifetimeEnd => Effect(self::Effect::EndLifetime),
        Assume => Effect(self::Effect::Assume),
        Trap | LaneId => Effect(self::Effect::NeverRun),
    }
}

fn signed_min(lanes: Lanes) -> LaneValue {
    lanes.signed(|[a, b, _]| a.min(b))
}

fn signed_max(lanes: Lanes) -> LaneValue {
    lanes.signed(|[a, b, _]| a.max(b))
}

fn unsigned_min(lanes: Lanes) -> LaneValue {
    lanes.unsigned(|[a, b, _]| a.min(b))
}

fn unsigned_max(lanes: Lanes) -> LaneValue {
    lanes.unsigned(|[a, b, _]| a.max(b))
}

fn signed_saturating_shift(lanes: Lanes) -> LaneValue {
    lanes.shift(|bits, by| match signed(bits, lanes.width) {
        number if signed(bits << by, lanes.width) >> by == number => bits << by,
        ..0 => lanes.clamp(i128::MIN) as u128,
        0.. => lanes.clamp(i128::MAX) as u128,
    })
}

fn carryless_product(a: u128, b: u128) -> u128 {
    (0..u128::BITS).filter(|bit| b >> bit & 1 == 1).fold(0, |product, bit| product ^ a << bit)
}

/// One lane of each operand of an intrinsic.
#[derive(Clone, Copy)]
pub struct Lanes {
    /// Those that the intrinsic lacks are zero.
    pub operands: [LaneValue; 3],
    /// The width of the first operand.
    pub width: u32,
    pub result_width: u32,
    pub flags: Flags,
}

impl Lanes {
    /// An integer operation that needs every bit of its operands. Its result wraps.
    #[inline]
    fn unsigned(self, compute: impl FnOnce([u128; 3]) -> u128) -> LaneValue {
        match self.operands.map(LaneValue::bits) {
            [Some(a), Some(b), Some(c)] => Known(compute([a, b, c]) & mask(self.result_width)),
            _ => integer::unknown(self.flags, &self.operands),
        }
    }

    #[inline]
    fn signed(self, compute: impl FnOnce([i128; 3]) -> i128) -> LaneValue {
        self.unsigned(|bits| compute(bits.map(|bits| signed(bits, self.width))) as u128)
    }

    /// Makes the first operand poison if it is `edge` and the call's flag rules that out.
    #[inline]
    fn edge(mut self, edge: u128) -> Self {
        if self.flags.contains(Flags::EDGE_IS_POISON) && self.operands[0].bits() == Some(edge) {
            self.operands[0] = Poison;
        }
        self
    }

    fn shift(self, compute: impl FnOnce(u128, u32) -> u128) -> LaneValue {
        match self.operands[1].bits().filter(|amount| *amount < self.width.into()) {
            Some(amount) => self.unsigned(|[a, ..]| compute(a, amount as u32)),
            None => Poison,
        }
    }

    fn funnel(self, compute: impl FnOnce(u128, u128, u32) -> u128) -> LaneValue {
        self.unsigned(|[a, b, amount]| compute(a, b, (amount % u128::from(self.width)) as u32))
    }

    /// A floating-point operation on the first operand that rounds as exactly in either width.
    fn real(self, compute: fn(f64) -> f64) -> LaneValue {
        float::unary(self.width, self.operands[0], compute)
    }

    fn saturating_conversion(self, is_signed: bool) -> LaneValue {
        casts::to_integer_saturating(is_signed, self.width, self.result_width, self.operands[0])
    }

    pub fn binary(self, op: BinaryOp) -> LaneValue {
        let [a, b] = self.two();
        integer::binary(op, Flags::empty(), self.width, a, b)
    }

    /// The flag of an overflow intrinsic.
    pub fn overflows(self, op: BinaryOp, is_signed: bool) -> LaneValue {
        let wraps = if is_signed { wraps_signed } else { wraps_unsigned };
        self.unsigned(|[a, b, _]| wraps(op, self.width, a, b).into())
    }

    fn two(self) -> [LaneValue; 2] {
        [self.operands[0], self.operands[1]]
    }

    /// How many of a `u128`'s bits lie above the lane.
    fn spare(self) -> u32 {
        u128::BITS - self.width
    }

    /// The nearest number that the lane holds as a signed one.
    fn clamp(self, number: i128) -> i128 {
        let greatest = (sign_bit(self.width) - 1) as i128;
        number.clamp(!greatest, greatest)
    }
}
