//! phidiff's built-in x86-32 back end, after the design of Subzero.
//!
//! `pipeline.rs` lists the passes in order. They work on two IRs: `hir`, three-address code on
//! PNaCl's types, and `mir`, x86 instructions on variables. `audit` checks their work by other
//! means, and must not share their reasoning.

mod allocate;
mod audit;
mod edges;
mod emit;
mod fault;
mod frame;
mod hir;
mod import;
mod layout;
mod mir;
mod object;
mod optimise;
mod options;
mod pass;
mod pipeline;
mod pool;
mod select;
mod show;
mod symbols;
mod ty;

pub use audit::{Violation, ViolationSet, audit, check_arbitrary_moves};
pub use fault::*;
pub use options::*;
pub use pass::*;
use phidiff_ir::{Feature, FeatureSet, Module};
pub use show::{assembly, print_after};

pub use self::object::*;

/// What the compiler takes: PNaCl, and what little more it needs for ordinary C.
pub const FEATURES: FeatureSet = {
    use Feature::*;
    use enumset::enum_set;
    let values = enum_set!(Poison | BoolArithmetic | Fneg | VariableLanes | Shuffle);
    let flags = enum_set!(WrapFlags | Exact | Inbounds | Extensions | Volatile | TailCalls);
    let bits = enum_set!(NarrowBitCounts | FunnelShifts | Abs | MinMax | VectorIntrinsics);
    let memory = enum_set!(BitMemory | Assume | Lifetimes | RelaxedOrderings);
    let updates = enum_set!(RmwNand | RmwMinMax | RmwWrap | RmwUsub);
    enumset::enum_set_union!(Feature::PNACL, values, flags, bits, memory, updates)
};

/// A construct outside the compiler's language.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the built-in compiler does not support {construct} (in @{symbol})")]
pub struct Unsupported {
    /// The function or global that holds it.
    pub symbol: String,
    pub construct: String,
}

/// Compiles a verified module.
pub fn compile(module: &Module, options: &Options) -> Result<Object, Unsupported> {
    if options.rejected.is_empty() {
        return pipeline::compile_module(module, options, &mut ());
    }
    audit::compile_checked(module, options)
}
