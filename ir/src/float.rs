//! LLVM's text holds a `float` as the `double` of the same value, and a NaN with the same payload.

const SINGLE_FRACTION: u32 = (1 << 23) - 1;
/// How many more bits of fraction a `double` has.
const EXTRA_BITS: u32 = 29;

pub(crate) fn widen(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        u64::from(bits >> 31) << 63
            | f64::INFINITY.to_bits()
            | u64::from(bits & SINGLE_FRACTION) << EXTRA_BITS
    } else {
        f64::from(value).to_bits()
    }
}

/// The inverse of [`widen`], if it loses nothing.
pub(crate) fn narrow(bits: u64) -> Option<u32> {
    let value = f64::from_bits(bits);
    let single = if value.is_nan() {
        ((bits >> 63) as u32) << 31
            | f32::INFINITY.to_bits()
            | (bits >> EXTRA_BITS) as u32 & SINGLE_FRACTION
    } else {
        (value as f32).to_bits()
    };
    (widen(single) == bits).then_some(single)
}
