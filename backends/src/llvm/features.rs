//! What LLVM's parser takes but a target does not claim to compile.

use enumset::enum_set;
use phidiff_ir::Feature::*;
use phidiff_ir::{FeatureSet, Target};

/// Flags and attributes that are left out of the text for a version that lacks them.
pub const OMITTED_WHEN_UNKNOWN: FeatureSet =
    enum_set!(Disjoint | Nneg | TruncFlags | GepFlags | Samesign | Promises);

pub fn never_lowered(target: Target, version: u32) -> FeatureSet {
    let before = |first: u32, features: FeatureSet| {
        if version < first { features } else { FeatureSet::new() }
    };
    match target {
        // A kernel has no library to call, and no stack that grows.
        Target::Amdgcn => {
            WideDivide
                | WideFloatConversions
                | WideAtomics
                | Minimum
                | Frem
                | DynamicAlloca
                | StackSave
                | before(19, NarrowAtomics.into())
        }
        // Its run-time library has no 128-bit routines, so these wait for LLVM's own expansions.
        Target::X86_32 => {
            Kernels | before(16, WideDivide | WideFloatConversions) | before(17, Minimum.into())
        }
        Target::X86_64 => Kernels | before(17, Minimum.into()),
        Target::Riscv64 => Kernels | before(18, Minimum.into()),
        Target::Aarch64 => Kernels.into(),
    }
}
