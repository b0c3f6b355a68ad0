//! The results of calls to declared functions.

use phidiff_ir::{Scalar, Target, Type};

use super::value::mask;

/// The bits of each lane that a run's declared call number `ordinal`, from 0, returns.
///
/// A quarter of the lanes are small numbers, so that programs that test a result take both ways.
/// No lane is a NaN, whose bits a calling convention may change.
pub fn declared_result(
    noise: u64,
    ordinal: usize,
    ty: Type,
    target: Target,
) -> impl Iterator<Item = u128> {
    let seed = noise ^ (ordinal as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut random = fastrand::Rng::with_seed(seed);
    (0..ty.lanes()).map(move |_| {
        let small = (random.u8(..4) == 0).then(|| random.i8(-1..=2));
        let wide = random.u128(..);
        let real = small.map_or(f64::from(wide as i32) / 4096.0, f64::from);
        match ty.element() {
            Scalar::FLOAT => (real as f32).to_bits().into(),
            Scalar::DOUBLE => real.to_bits().into(),
            other => small.map_or(wide, |small| small as u128) & mask(target.scalar_bits(other)),
        }
    })
}
