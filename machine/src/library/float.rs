//! libm's exactly specified functions, and conversions between integers and floating types.

use phidiff_ir::Type;

use super::{INTEGER_MODES, Library, signed};

pub fn add_to(library: &mut Library) {
    add_float(library);
    add_double(library);
}

/// Defines `$function`, which adds the routines for one floating type. `$suffix` ends their names
/// in libm, and `$mode` stands for the type in compiler-rt.
macro_rules! routines_for {
    ($function:ident, $float:ident, $ty:expr, $suffix:literal, $mode:literal) => {
        fn $function(library: &mut Library) {
            let decode = |bits: u128| $float::from_bits(bits as _);
            let encode = |value: $float| u128::from(value.to_bits());
            type Math = fn($float, $float, $float) -> $float;
            let functions: [(&str, usize, Math); 18] = [
                ("fabs", 1, |a, _, _| a.abs()),
                ("sqrt", 1, |a, _, _| a.sqrt()),
                ("floor", 1, |a, _, _| a.floor()),
                ("ceil", 1, |a, _, _| a.ceil()),
                ("trunc", 1, |a, _, _| a.trunc()),
                ("round", 1, |a, _, _| a.round()),
                ("rint", 1, |a, _, _| a.round_ties_even()),
                ("nearbyint", 1, |a, _, _| a.round_ties_even()),
                ("roundeven", 1, |a, _, _| a.round_ties_even()),
                ("copysign", 2, |a, b, _| a.copysign(b)),
                ("fmod", 2, |a, b, _| a % b),
                ("fmin", 2, |a, b, _| pick(a, b, a.total_cmp(&b).is_le(), Nan::Loses)),
                ("fmax", 2, |a, b, _| pick(a, b, a.total_cmp(&b).is_ge(), Nan::Loses)),
                ("fminimum_num", 2, |a, b, _| pick(a, b, a.total_cmp(&b).is_le(), Nan::Loses)),
                ("fmaximum_num", 2, |a, b, _| pick(a, b, a.total_cmp(&b).is_ge(), Nan::Loses)),
                ("fminimum", 2, |a, b, _| pick(a, b, a.total_cmp(&b).is_le(), Nan::Wins)),
                ("fmaximum", 2, |a, b, _| pick(a, b, a.total_cmp(&b).is_ge(), Nan::Wins)),
                ("fma", 3, |a, b, c| a.mul_add(b, c)),
            ];
            for (name, arity, math) in functions {
                let params = &[$ty; 3][..arity];
                library.add_pure(format!("{name}{}", $suffix), params, $ty, move |[a, b, c, _]| {
                    encode(math(decode(a), decode(b), decode(c)))
                });
            }
            for (bits, int) in INTEGER_MODES {
                let (ty, float) = (Type::int(bits), $mode);
                library.add_pure(format!("__fix{float}{int}"), &[$ty], ty, move |[a, ..]| {
                    decode(a) as i128 as u128
                });
                library.add_pure(format!("__fixuns{float}{int}"), &[$ty], ty, move |[a, ..]| {
                    decode(a) as u128
                });
                library.add_pure(format!("__float{int}{float}"), &[ty], $ty, move |[a, ..]| {
                    encode(signed(a, bits) as $float)
                });
                library.add_pure(format!("__floatun{int}{float}"), &[ty], $ty, move |[a, ..]| {
                    encode(a as $float)
                });
            }
        }
    };
}

routines_for!(add_float, f32, Type::FLOAT, "f", "sf");
routines_for!(add_double, f64, Type::DOUBLE, "", "df");

/// What a minimum or maximum makes of a NaN beside a number.
#[derive(PartialEq)]
enum Nan {
    Wins,
    Loses,
}

fn pick<F: Copy + Into<f64>>(first: F, second: F, first_is_better: bool, nan: Nan) -> F {
    let takes_first = match (first.into().is_nan(), second.into().is_nan()) {
        (false, false) => first_is_better,
        (first_is_nan, _) => first_is_nan == (nan == Nan::Wins),
    };
    if takes_first { first } else { second }
}
