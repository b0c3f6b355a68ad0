//! The x87 register stack, through which x86-32 returns `float` and `double`.

/// What a calling convention sees of the stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct X87 {
    /// How many values it holds, or [`X87::BROKEN`].
    pub depth: u8,
    /// `st(0)`, in the 80-bit format.
    pub top: u128,
}

const BIAS: i32 = 16383;
const MAX_EXPONENT: i32 = 0x7fff;

impl X87 {
    /// The depth of a stack that has overflowed or underflowed.
    pub const BROKEN: u8 = u8::MAX;

    /// Reads the status word and the set of physical registers that are in use.
    pub fn observed(status: u16, in_use: u8, top: u128) -> Self {
        const STACK_FAULT: u16 = 0x40;
        let depth = in_use.count_ones() as u8;
        let expected = Self { depth, top };
        let is_sound = status & (0x3800 | STACK_FAULT) == expected.status();
        Self { depth: if is_sound { depth } else { Self::BROKEN }, top }
    }

    /// The status word, which says which physical register is the top.
    pub fn status(self) -> u16 {
        u16::from(self.depth.wrapping_neg() % 8) << 11
    }

    /// A stack of one value, given as a `float` or `double` of `width` bits.
    pub fn holding(bits: u64, width: u32) -> Self {
        let value =
            if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        let fraction = value.to_bits() << 12 >> 1;
        let (exponent, significand) = match (value.to_bits() >> 52 & 0x7ff) as i32 {
            0 if fraction == 0 => (0, 0),
            0 => {
                let shift = fraction.leading_zeros();
                (BIAS - 1022 - shift as i32, fraction << shift)
            }
            0x7ff => (MAX_EXPONENT, 1 << 63 | fraction),
            exponent => (exponent - 1023 + BIAS, 1 << 63 | fraction),
        };
        let sign = u128::from(value.is_sign_negative());
        Self { depth: 1, top: sign << 79 | (exponent as u128) << 64 | u128::from(significand) }
    }

    /// Whether storing `st(0)` as a `float` or `double` of `width` bits would change its value.
    pub fn has_excess(self, width: u32) -> bool {
        (Self::holding(self.top_as(width), width).top ^ self.top) << (128 - 80) != 0
    }

    /// The bits that a caller gets by storing `st(0)` as a `float` or `double` of `width` bits.
    pub fn top_as(self, width: u32) -> u64 {
        let fraction_bits = if width == 32 { 23 } else { 52 };
        let infinity = (1 << (width - 1)) - (1 << fraction_bits);
        let (exponent, significand) = ((self.top >> 64) as i32 & MAX_EXPONENT, self.top as u64);
        let magnitude = match (exponent, significand) {
            (MAX_EXPONENT, _) if significand << 1 == 0 => infinity,
            (MAX_EXPONENT, _) => {
                infinity | 1 << (fraction_bits - 1) | significand << 1 >> (64 - fraction_bits)
            }
            (_, 0) => 0,
            _ => {
                let rebiased = exponent - BIAS + (infinity >> (fraction_bits + 1)) as i32;
                rounded(rebiased, significand, fraction_bits).min(infinity.into()) as u64
            }
        };
        ((self.top >> 79) as u64 & 1) << (width - 1) | magnitude
    }
}

/// Rounds to nearest, ties to even. The significand's leading bit adds one to the exponent field,
/// so subnormal results and carries need no case of their own.
fn rounded(biased_exponent: i32, significand: u64, fraction_bits: u32) -> u128 {
    let dropped = (63 - fraction_bits + (1 - biased_exponent).max(0) as u32).min(100);
    let significand = u128::from(significand);
    let nudge = (1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
    (((biased_exponent - 1).max(0) as u128) << fraction_bits) + ((significand + nudge) >> dropped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_agree_with_the_host() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = [0.0, -0.0, f64::INFINITY, f64::MAX, 5e-324, 1e-45, 3.402_823_567_8e38];
        let near_floats = (0..20_000).map(|_| {
            let float = f64::from(f32::from_bits(random.u32(..)));
            float.to_bits() ^ random.u64(..) >> random.u32(0..64) << random.u32(0..30)
        });
        for bits in edges.map(f64::to_bits).into_iter().chain(near_floats) {
            let (double, stack) = (f64::from_bits(bits), X87::holding(bits, 64));
            if double.is_nan() {
                assert!(f32::from_bits(stack.top_as(32) as u32).is_nan());
                continue;
            }
            let float = u64::from((double as f32).to_bits());
            assert_eq!((stack.top_as(64), stack.top_as(32)), (bits, float), "{double:e}");
            assert_eq!(X87::holding(float, 32).top_as(32), float);
            let is_exact = f64::from(double as f32) == double;
            assert_eq!((stack.has_excess(64), stack.has_excess(32)), (false, !is_exact));
        }
    }
}
