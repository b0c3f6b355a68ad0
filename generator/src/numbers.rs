//! The numbers that constants, memory and arguments hold.

use phidiff_ir::{Constant, Lane, Scalar, Type};

use crate::choices::{Choices, low_bits};
use crate::odds::ODDS;

#[derive(Clone, Copy)]
pub enum IntClass {
    Small,
    /// At or next to zero and the signed limits.
    Edge,
    NearPower,
    /// One run of set bits, or of clear ones.
    Run,
    /// An edge of a narrower type or of an immediate field, extended either way.
    NarrowEdge,
    /// One byte, repeated.
    Repeated,
    Noise,
}

#[derive(Clone, Copy)]
pub enum FloatClass {
    /// A small number of quarters, which rounding can go wrong on.
    Fraction,
    Zero,
    /// A full significand at an everyday size.
    Moderate,
    /// At or next to the limit of an integer type or of exact integers.
    NearPower,
    /// Infinite, huge or subnormal.
    Extreme,
    Nan,
}

/// The width of a lane of numbers.
pub fn width(ty: Type) -> u32 {
    ty.element().fixed_bits().unwrap_or(64)
}

/// The bit pattern of `number` in a floating lane.
pub fn float_bits(element: Scalar, number: f64) -> u128 {
    match element {
        Scalar::FLOAT => (number as f32).to_bits().into(),
        Scalar::DOUBLE | Scalar::Int(_) | Scalar::Ptr(_) => number.to_bits().into(),
    }
}

impl Choices<'_> {
    fn int(&mut self, width: u32, kind: IntClass) -> u128 {
        let bits = match kind {
            IntClass::Small => (self.below(25) as i128 - 8) as u128,
            IntClass::Edge => {
                let least = 1u128 << (width - 1);
                let limits = [least, least - 1, least + 1, least.wrapping_sub(2)];
                if self.flip() { self.pick(&limits) } else { self.pick(&[0, 0, 1, u128::MAX]) }
            }
            IntClass::NearPower => {
                let power = 1u128 << self.up_to(width - 1);
                self.pick(&[power, power, power - 1, power + 1, power.wrapping_neg(), !power])
            }
            IntClass::Run => {
                let unit = if self.flip() && width > 8 { 8 } else { 1 };
                let length = unit * (1 + self.up_to(width / unit - 1));
                let run = low_bits(length) << (unit * self.up_to((width - length) / unit));
                self.pick(&[run, run, !run])
            }
            IntClass::NarrowEdge => {
                let half = 1u128 << (self.pick(&[8, 8, 12, 16, 16, 32, 32, 64]).min(width) - 1);
                self.pick(&[half - 1, half, half.wrapping_neg(), !half, 2 * half - 1, 2 * half])
            }
            IntClass::Repeated => {
                u128::from_ne_bytes([self.pick(&[0x01, 0x0f, 0x33, 0x55, 0x7f, 0x80, 0xaa]); 16])
            }
            IntClass::Noise => self.bits(width),
        };
        bits & low_bits(width)
    }

    fn float(&mut self, element: Scalar) -> u128 {
        let infinity = float_bits(element, f64::INFINITY);
        let least_normal = 1 << infinity.trailing_zeros();
        let magnitude = match self.weighted(ODDS.floats) {
            FloatClass::Fraction => float_bits(element, self.within(1..=32) as f64 / 4.0),
            FloatClass::Zero => 0,
            FloatClass::Moderate => {
                float_bits(element, self.bits(53) as f64 / (1u64 << self.within(24..=56)) as f64)
            }
            FloatClass::NearPower => {
                let power = 1u128 << self.pick(&[0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64]);
                float_bits(element, power as f64) + self.pick(&[1, 1, 0, 2]) - 1
            }
            FloatClass::Extreme => self.pick(&[infinity, infinity, infinity - 1, least_normal, 1]),
            FloatClass::Nan => infinity | (least_normal >> 1),
        };
        magnitude | u128::from(self.flip()) << (width(element.into()) - 1)
    }

    /// One lane, an integer being of one of `kinds`.
    pub fn number(&mut self, element: Scalar, kinds: &[(IntClass, u32)]) -> u128 {
        match element {
            Scalar::Int(1) => self.flip().into(),
            Scalar::Int(width) => {
                let kind = self.weighted(kinds);
                self.int(width.into(), kind)
            }
            Scalar::Float(_) => self.float(element),
            Scalar::Ptr(_) => 0,
        }
    }

    /// A number that a rule might expect to meet together with `bits`.
    pub fn relative(&mut self, element: Scalar, bits: u128) -> u128 {
        let width = width(element.into());
        let relative = if element.is_float() {
            self.pick(&[bits, bits ^ (1 << (width - 1))])
        } else {
            let rest = u128::from(width).wrapping_sub(bits);
            let (above, below) = (bits.wrapping_add(1), bits.wrapping_sub(1));
            self.pick(&[bits, bits, bits, above, below, !bits, bits.wrapping_neg(), rest])
        };
        relative & low_bits(width)
    }

    /// A value for memory or for an argument.
    pub fn datum(&mut self, ty: Type) -> Constant {
        let lanes = (0..ty.lanes()).map(|_| Lane::Bits(self.number(ty.element(), ODDS.int_data)));
        Constant { ty, lanes: lanes.collect() }
    }

    /// Makes all of `constant`, or some of its lanes, `unknown`.
    pub fn blur(&mut self, constant: &mut Constant, unknown: Lane) {
        let is_whole = !constant.ty.is_vector() || self.flip();
        for lane in &mut constant.lanes {
            if is_whole || self.below(4) == 3 {
                *lane = unknown;
            }
        }
    }
}
