//! The arithmetic against other formulations: Rust's own integer types, exact arithmetic on narrow
//! widths, lists of bits, and the rule that knowing less never claims more.

use fastrand::Rng;
use phidiff_ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, RmwOp};
use strum::VariantArray;

use super::intrinsics::{Lanes, Meaning, meaning};
use super::{casts, float, integer};
use crate::reference::LaneValue::{self, Arbitrary, Known, Poison, SomeNan};
use crate::reference::mask;

const TRIALS: usize = 20_000;
const NONE: Flags = Flags::empty();

fn trials(mut check: impl FnMut(&mut Rng)) {
    let mut random = Rng::with_seed(1);
    (0..TRIALS).for_each(|_| check(&mut random));
}

/// Bits that are often small or near an edge.
fn bits(random: &mut Rng, width: u32) -> u128 {
    let near = |base: u128, random: &mut Rng| base.wrapping_add(random.i128(-2..=2) as u128);
    let bits = match random.u8(..4) {
        0 => near(0, random),
        1 => near(1 << (width - 1), random),
        2 => random.u32(..=width).into(),
        _ => random.u128(..) >> random.u32(..128),
    };
    bits & mask(width)
}

fn binary(op: BinaryOp, flags: Flags, width: u32, a: LaneValue, b: LaneValue) -> Option<LaneValue> {
    match op.is_division() {
        true => integer::divide(op, flags, width, a, b).ok(),
        false => Some(integer::binary(op, flags, width, a, b)),
    }
}

fn intrinsic(intrinsic: Intrinsic, width: u32, operands: [u128; 3]) -> LaneValue {
    let Meaning::Lanewise(compute) = meaning(intrinsic) else { panic!("{intrinsic}") };
    compute(Lanes { operands: operands.map(Known), width, result_width: width, flags: NONE })
}

macro_rules! agrees_with_native {
    ($name:ident, $unsigned:ty, $signed:ty) => {
        #[test]
        fn $name() {
            use {BinaryOp::*, Intrinsic::*};
            const WIDTH: u32 = <$unsigned>::BITS;
            let known = |bits: $unsigned| Known(bits.into());
            let unsigned = |result: Option<$unsigned>| result.map(known);
            let signed = |result: Option<$signed>| result.map(|it| known(it as $unsigned));
            trials(|random| {
                let [a, b] = [(); 2].map(|()| bits(random, WIDTH) as $unsigned);
                let (x, y) = (a as $signed, b as $signed);
                let amount = u32::try_from(u128::from(b)).unwrap_or(u32::MAX);
                for (op, flags, expected) in [
                    (Add, NONE, unsigned(Some(a.wrapping_add(b)))),
                    (Sub, NONE, unsigned(Some(a.wrapping_sub(b)))),
                    (Mul, NONE, unsigned(Some(a.wrapping_mul(b)))),
                    (Add, Flags::NUW, unsigned(a.checked_add(b))),
                    (Sub, Flags::NUW, unsigned(a.checked_sub(b))),
                    (Mul, Flags::NUW, unsigned(a.checked_mul(b))),
                    (Add, Flags::NSW, signed(x.checked_add(y))),
                    (Sub, Flags::NSW, signed(x.checked_sub(y))),
                    (Mul, Flags::NSW, signed(x.checked_mul(y))),
                    (Shl, NONE, unsigned(a.checked_shl(amount))),
                    (LShr, NONE, unsigned(a.checked_shr(amount))),
                    (AShr, NONE, signed(x.checked_shr(amount))),
                ] {
                    let actual = binary(op, flags, WIDTH, known(a), known(b));
                    assert_eq!(actual, expected.or(Some(Poison)), "{op} {flags:?} {a} {b}");
                }
                for (op, expected) in [
                    (UDiv, unsigned(a.checked_div(b))),
                    (URem, unsigned(a.checked_rem(b))),
                    (SDiv, signed(x.checked_div(y))),
                    (SRem, signed(x.checked_rem(y))),
                ] {
                    assert_eq!(
                        binary(op, NONE, WIDTH, known(a), known(b)),
                        expected,
                        "{op} {a} {b}"
                    );
                }
                for (name, expected) in [
                    (Bswap, a.swap_bytes()),
                    (Abs, x.unsigned_abs()),
                    (SMin, x.min(y) as $unsigned),
                    (UMax, a.max(b)),
                    (SAddSat, x.saturating_add(y) as $unsigned),
                    (SSubSat, x.saturating_sub(y) as $unsigned),
                    (UAddSat, a.saturating_add(b)),
                    (USubSat, a.saturating_sub(b)),
                ] {
                    let actual = intrinsic(name, WIDTH, [a.into(), b.into(), 0]);
                    assert_eq!(actual, known(expected), "{name} {a} {b}");
                }
                let real = f64::from_bits(random.u64(..) & !(0xf << 59) | 1 << 62);
                let real = Known(if random.bool() { real } else { -real }.to_bits().into());
                let number = float::read(64, real).unwrap();
                let saturated =
                    |is_signed| casts::to_integer_saturating(is_signed, 64, WIDTH, real);
                assert_eq!(saturated(false), known(number as $unsigned));
                assert_eq!(saturated(true), known(number as $signed as $unsigned));
                let converted = casts::cast(CastOp::SiToFp, NONE, WIDTH, 32, known(a));
                assert_eq!(converted, Known((x as f32).to_bits().into()));
            });
        }
    };
}

agrees_with_native!(agrees_with_native_8, u8, i8);
agrees_with_native!(agrees_with_native_32, u32, i32);
agrees_with_native!(agrees_with_native_64, u64, i64);
agrees_with_native!(agrees_with_native_128, u128, i128);

#[test]
fn odd_widths_agree_with_exact_arithmetic() {
    use {BinaryOp::*, IntPredicate::*};
    trials(|random| {
        let width = random.u32(1..=40);
        let size = 1_i128 << width;
        let [a, b] = [(); 2].map(|()| bits(random, width) as i128);
        let [x, y] = [a, b].map(|it| if 2 * it >= size { it - size } else { it });
        let wrap = |exact: i128| Known(exact.rem_euclid(size) as u128);
        let unsigned = |exact| if (0..size).contains(&exact) { wrap(exact) } else { Poison };
        let signed =
            |exact| if (-size / 2..size / 2).contains(&exact) { wrap(exact) } else { Poison };
        let run = |op, flags| binary(op, flags, width, wrap(a), wrap(b));
        for (op, of_unsigned, of_signed) in
            [(Add, a + b, x + y), (Sub, a - b, x - y), (Mul, a * b, x * y)]
        {
            assert_eq!(run(op, Flags::NUW), Some(unsigned(of_unsigned)));
            assert_eq!(run(op, Flags::NSW), Some(signed(of_signed)));
        }
        if b < width.into() {
            let power = 1 << b;
            let exactly = |n: i128| if n % power == 0 { wrap(n / power) } else { Poison };
            assert_eq!(run(Shl, Flags::NUW), Some(unsigned(a * power)));
            assert_eq!(run(Shl, Flags::NSW), Some(signed(x * power)));
            assert_eq!(run(AShr, NONE), Some(wrap(x.div_euclid(power))));
            assert_eq!(run(LShr, Flags::EXACT), Some(exactly(a)));
            let operands = [a as u128, b as u128, 0];
            let clamped = (x * power).clamp(-size / 2, size / 2 - 1);
            assert_eq!(intrinsic(Intrinsic::SShlSat, width, operands), wrap(clamped));
            assert_eq!(
                intrinsic(Intrinsic::UShlSat, width, operands),
                wrap((a * power).min(size - 1))
            );
        }
        let quotient = x.checked_div(y).map(signed).filter(|it| *it != Poison);
        assert_eq!(run(SDiv, NONE), quotient);
        assert_eq!(run(SRem, NONE), quotient.map(|_| wrap(x % y)));
        for (predicate, truth) in
            [(Ult, a < b), (Uge, a >= b), (Slt, x < y), (Sle, x <= y), (Sgt, x > y)]
        {
            let compared = integer::compare(predicate, NONE, width, a as u128, b as u128);
            assert_eq!(compared, LaneValue::from_bool(truth));
        }
        let modified = |op| integer::read_modify_write(op, width, wrap(a), wrap(b));
        assert_eq!(modified(RmwOp::Max), wrap(x.max(y)));
        assert_eq!(modified(RmwOp::Nand), wrap(-(a & b) - 1));
        let wide = Known(x as u128 & mask(64));
        assert_eq!(casts::cast(CastOp::SExt, NONE, width, 64, wrap(a)), wide);
        assert_eq!(casts::cast(CastOp::Trunc, Flags::NUW, 64, width, wide), unsigned(x));
        assert_eq!(casts::cast(CastOp::Trunc, Flags::NSW, 64, width, Known(a as u128)), signed(a));
        let real = x as f64 * 1.5 + 0.25;
        let converted = |op| casts::cast(op, NONE, 64, width, Known(real.to_bits().into()));
        assert_eq!(converted(CastOp::FpToSi), signed(real as i128));
        assert_eq!(converted(CastOp::FpToUi), unsigned(real as i128));
    });
}

#[test]
fn bit_intrinsics_agree_with_lists_of_bits() {
    trials(|random| {
        let width = random.u32(1..=128);
        let operands @ [a, b, c] = [(); 3].map(|()| bits(random, width));
        let list = |bits: u128| (0..width).map(move |at| bits >> at & 1 == 1);
        let number = |list: &[bool]| list.iter().rfold(0, |bits, bit| bits << 1 | u128::from(*bit));
        let joined: Vec<_> = list(b).chain(list(a)).collect();
        let (length, amount) = (width as usize, (c % u128::from(width)) as usize);
        for (name, expected) in [
            (Intrinsic::Ctpop, list(a).filter(|bit| *bit).count() as u128),
            (Intrinsic::Cttz, list(a).take_while(|bit| !bit).count() as u128),
            (Intrinsic::Ctlz, list(a).rev().take_while(|bit| !bit).count() as u128),
            (Intrinsic::BitReverse, number(&list(a).rev().collect::<Vec<_>>())),
            (Intrinsic::Fshr, number(&joined[amount..][..length])),
            (Intrinsic::Fshl, number(&joined[length - amount..][..length])),
        ] {
            assert_eq!(
                intrinsic(name, width, operands),
                Known(expected),
                "{name} i{width} {operands:?}"
            );
        }
    });
}

#[test]
fn an_arbitrary_operand_allows_whatever_any_operand_gives() {
    let flags = [NONE, Flags::NUW, Flags::NSW, Flags::EXACT, Flags::DISJOINT];
    for op in BinaryOp::VARIANTS.iter().filter(|op| !op.is_float()) {
        for (flags, width) in flags.into_iter().flat_map(|flags| [(flags, 1), (flags, 3)]) {
            for (fixed, free) in (0..1 << width).flat_map(|a| (0..1 << width).map(move |b| (a, b)))
            {
                let sides = |free| [(Known(fixed), free), (free, Known(fixed))];
                for ((a, b), (x, y)) in sides(Arbitrary).into_iter().zip(sides(Known(free))) {
                    let (vague, exact) =
                        (binary(*op, flags, width, a, b), binary(*op, flags, width, x, y));
                    let is_allowed = match vague {
                        None => true,
                        Some(Poison) => exact.is_some(),
                        Some(Arbitrary) => matches!(exact, Some(Known(_))),
                        Some(_) => vague == exact,
                    };
                    assert!(is_allowed, "{op} {flags:?} {x:?} {y:?}: {vague:?} but {exact:?}");
                }
            }
        }
    }
}

#[test]
fn float_arithmetic_rounds_once() {
    let lane = |number: f32| if number.is_nan() { SomeNan } else { Known(number.to_bits().into()) };
    trials(|random| {
        let exponent = random.u32(..) & 0xf000_0000;
        let [a, b] = [(); 2].map(|()| f32::from_bits(exponent | random.u32(..) >> 4));
        let [x, y] = [a, b].map(|number| Known(number.to_bits().into()));
        use BinaryOp::*;
        for (op, expected) in
            [(FAdd, a + b), (FSub, a - b), (FMul, a * b), (FDiv, a / b), (FRem, a % b)]
        {
            assert_eq!(float::binary(op, 32, x, y), lane(expected), "{op} {a} {b}");
        }
        assert_eq!(intrinsic(Intrinsic::Sqrt, 32, [a.to_bits().into(); 3]), lane(a.sqrt()));
    });
}

#[test]
fn float_predicates_follow_their_encoding() {
    // LLVM numbers each predicate by the relations for which it holds.
    let relations = [(1.0, 1.0), (2.0, 1.0), (1.0, 2.0), (f64::NAN, 1.0)];
    for (code, predicate) in FloatPredicate::VARIANTS.iter().enumerate() {
        for (bit, (a, b)) in relations.into_iter().enumerate() {
            let [a, b] = [a, b].map(|number| Known(number.to_bits().into()));
            assert_eq!(float::compare(*predicate, 64, a, b), Known(code as u128 >> bit & 1));
        }
    }
}
