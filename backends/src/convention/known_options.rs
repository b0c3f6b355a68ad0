//! The options that change the ABI, the layout, the stack or the meaning of floats.
//!
//! They are from `llc --help-hidden` of LLVM 14, 19 and 22, and from clang's manual. Options are
//! without number and users test their own, so any other is safe unless its name speaks of the ABI.
//!
//! `-tailcallopt` is safe because the harness is at neither end of a `fastcc` call, and
//! `-enable-ipra` because it changes only internal functions, as an optimiser may.

use std::sync::LazyLock;

use enumset::EnumSet;
use regex::Regex;

use super::CompilerOption;
use super::Property::{self, *};

static SPEAKS_OF_ABI: LazyLock<Regex> = LazyLock::new(|| {
    let words = "[mf]?abi|m?(?:preferred-|incoming-)?stack-(?:alignment|boundary)|f?call-(?:saved|used)\
                 |calling-conv(?:ention)?|m?regparm|mrtd|mx32|data-?layout";
    Regex::new(&format!("(?:^|-)(?:{words})(?:-|$)")).expect("valid")
});

/// What the option does to every function.
pub fn properties(option: CompilerOption) -> EnumSet<Property> {
    let CompilerOption { name, value } = option;
    let (property, holds) = match name {
        "float-abi" | "mfloat-abi" if matches!(value, "hard" | "default") => return EnumSet::new(),
        "float-abi" | "mfloat-abi" | "msoft-float" | "mgeneral-regs-only" => {
            return OtherFloats | OtherVectors;
        }

        // These let the compiler compute other results than the program says.
        "enable-unsafe-fp-math"
        | "enable-no-nans-fp-math"
        | "enable-no-infs-fp-math"
        | "enable-no-signed-zeros-fp-math"
        | "enable-approx-func-fp-math"
        | "enable-double-float-shrink"
        | "limit-float-precision"
        | "ffast-math"
        | "funsafe-math-optimizations"
        | "ffinite-math-only"
        | "fassociative-math"
        | "freciprocal-math"
        | "fapprox-func"
        | "fno-signed-zeros"
        | "fno-honor-nans"
        | "fno-honor-infinities"
        | "menable-no-nans"
        | "menable-no-infs"
        | "mno-fp-ret-in-387" => (OtherFloats, option.is_on()),
        "O" | "fp-contract" | "ffp-contract" => (OtherFloats, value.starts_with("fast")),
        "ffp-model" => (OtherFloats, !matches!(value, "precise" | "strict")),
        "denormal-fp-math"
        | "denormal-fp-math-f32"
        | "fdenormal-fp-math"
        | "fdenormal-fp-math-f32" => {
            (OtherFloats, value.split(',').any(|mode| !matches!(mode, "ieee" | "dynamic")))
        }
        "vector-library" | "fveclib" => (OtherFloats, value != "none"),

        // Linux gives aarch64 no red zone, and the executors do not ignore an address's top byte.
        "aarch64-redzone" | "aarch64-use-tbi" => (Unsafe, option.is_on()),
        // Without it, a frame that is both realigned and dynamic has no fixed address.
        "x86-use-base-pointer" => (Unsafe, !option.is_on()),
        // Only the shortest vector registers are sure to be there.
        "aarch64-sve-vector-bits-min" | "riscv-v-vector-bits-min" => {
            (Unsafe, value.parse().is_ok_and(|bits: u32| bits > 128))
        }
        // A trap becomes a call, or a function gets an attribute that its text does not show.
        "trap-func" | "ftrap-function" | "force-attribute" => (Unsafe, !value.is_empty()),

        // These speak of the ABI, and leave that of a plain function as it is.
        "aarch64-new-sme-abi" | "argext-abi-check" | "riscv-abi-attributes" => (Unsafe, false),
        _ => (Unsafe, SPEAKS_OF_ABI.is_match(name)),
    };
    if holds { property.into() } else { EnumSet::new() }
}
