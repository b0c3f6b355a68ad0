//! Configurations: Cranelift's own settings, as `name` or `name=value`, and what it supports.

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable, SetError};
use enumset::enum_set;
use phidiff_ir::Feature::*;
use phidiff_ir::{Feature, FeatureSet, Target};
use phidiff_machine::ExecKind;

use crate::BackendError;
use crate::cranelift_settings::Architecture;

/// Features that mean nothing to Cranelift. Files may use them, but generating them tests nothing.
pub const IGNORED: FeatureSet = enum_set!(
    WrapFlags
        | Exact
        | Inbounds
        | Disjoint
        | Nneg
        | TruncFlags
        | GepFlags
        | Samesign
        | FastMath
        | Assume
        | Lifetimes
        | Volatile
        | RelaxedOrderings
        | WeakCmpxchg
        | TailCalls
        | Fastcc
        | Promises
        | Hints
        | Poison
);

pub fn features(target: Target) -> FeatureSet {
    let beyond_pnacl = I128
        | WideLanes
        | Fneg
        | VectorScalarBitcast
        | Shuffle
        | Extensions
        | Bitreverse
        | NarrowBitCounts
        | FunnelShifts
        | Abs
        | MinMax
        | Saturating
        | Reductions
        | AddOverflow
        | MultiplyOverflow
        | VectorIntrinsics
        | RmwNand
        | RmwMinMax
        | Copysign
        | Rounding
        | RoundEven
        | Minimum
        | Fma
        | SaturatingConversions;
    let lacking =
        Frem | MaskBitcast | MaskArguments | DynamicAlloca | OveralignedAlloca | StackSave;
    // Cranelift needs the V extension for vectors, which the emulator lacks.
    let lacking_on_riscv = Vectors | Masks | AddOverflow | MultiplyOverflow;
    let common = (Feature::PNACL | beyond_pnacl) - lacking;
    match architecture(target) {
        Architecture::Riscv64 => common - lacking_on_riscv,
        // As AAPCS64 allows, Cranelift extends nothing there.
        Architecture::Aarch64 => common - Extensions,
        Architecture::X86_64 => common,
    }
}

/// Each optimisation level, each allocator with and without optimisation, and optional instructions.
pub fn default_configs(target: Target, exec: ExecKind) -> Vec<String> {
    let extensions = match architecture(target) {
        Architecture::Aarch64 => " has_lse",
        Architecture::Riscv64 => " has_zca has_zcd",
        Architecture::X86_64 if exec.is_processor_only() && crate::host::has_avx2() => {
            " sse42 has_popcnt has_avx has_avx2 has_fma has_bmi1 has_bmi2 has_lzcnt"
        }
        Architecture::X86_64 => " sse42 has_popcnt",
    };
    vec![
        "opt_level=none".to_owned(),
        format!("opt_level=none regalloc_algorithm=single_pass{extensions}"),
        format!("opt_level=speed{extensions}"),
        "opt_level=speed_and_size regalloc_algorithm=single_pass".to_owned(),
    ]
}

/// A configuration after the settings that its target needs, split into shared ones and the ISA's.
pub struct IsaFlags {
    pub shared: Vec<String>,
    pub specific: Vec<String>,
    pub isa: OwnedTargetIsa,
}

pub fn architecture(target: Target) -> Architecture {
    Architecture::of(target).expect("the back end opens for no other target")
}

impl IsaFlags {
    pub fn new(target: Target, config: &str) -> Result<Self, BackendError> {
        let refuse = |why: String| BackendError(format!("Cranelift refuses '{config}': {why}"));
        // Without SSSE3, x86 shuffles call a routine that only Wasmtime has.
        let needed = if target == Target::X86_64 { "enable_llvm_abi_extensions ssse3" } else { "" };
        // The verifier doubles the time, so it runs only where a configuration asks for it.
        let words = ["enable_verifier=false", needed, config].map(str::split_whitespace);
        let mut flags = settings::builder();
        let mut isa = isa::lookup_by_name(&format!("{}-unknown-linux-gnu", architecture(target)))
            .map_err(|error| refuse(error.to_string()))?;
        let (mut shared, mut specific) = (Vec::new(), Vec::new());
        for word in words.into_iter().flatten() {
            let (result, list) = match apply(&mut flags, word) {
                Err(SetError::BadName(_)) => (apply(&mut isa, word), &mut specific),
                result => (result, &mut shared),
            };
            result.map_err(|error| refuse(format!("{word}: {error}")))?;
            list.push(word.to_owned());
        }
        let isa =
            isa.finish(settings::Flags::new(flags)).map_err(|error| refuse(error.to_string()))?;
        Ok(Self { shared, specific, isa })
    }
}

fn apply(settings: &mut impl Configurable, word: &str) -> Result<(), SetError> {
    match word.split_once('=') {
        Some((name, value)) => settings.set(name, value),
        None => settings.enable(word),
    }
}
