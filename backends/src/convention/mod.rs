//! Whether compiled code will have the calling convention that the harness uses.
//!
//! The harness knows one convention for each target. LLVM's depends on its version, on options such
//! as `-target-abi`, and on each function's processor and features, which come from the options and
//! from the function's attributes. Code with another convention is right and looks wrong, so it gets
//! no verdict.
//!
//! [`AbiOptions`] reads a command line. With a function's attributes that gives a [`Subtarget`], whose
//! [`Property`]s come from the lists of known processors and features in `known`. A program is then
//! refused only for what it uses:
//!
//! - any function, under an option or feature that is not known to be safe;
//! - a float anywhere in a function whose floats are not standard, since any operation on one may
//!   become a library call, and the registers that calls preserve differ too;
//! - a vector that passes between the harness and a function whose vectors are not standard, or
//!   between two functions that may pass it differently.

mod command_line;
mod known;
mod known_options;
mod options;

use std::borrow::Cow;

use enumset::{EnumSet, EnumSetType};
use phidiff_ir::{
    Convention, DataLayout, Feature, FeatureSet, FuncId, Function, Module, NEWEST_LLVM,
    OLDEST_LLVM, Op, Signature, Target, Type,
};
use phidiff_machine::Abi;
use phidiff_oracle::harness_can_call;

pub use self::command_line::{CompilerOption, join_values};
use self::known::KnownSubtargets;
pub use self::options::{AbiOptions, OptionSyntax};
use crate::Program;

/// What a processor, feature or option does that bears on the convention.
#[derive(Debug, EnumSetType)]
enum Property {
    /// It is not known to keep the convention for any type.
    Unsafe,
    /// The registers for a `double` may be missing: x87's, or aarch64's or riscv's.
    NoFpu,
    /// The 128-bit registers of SSE2 or NEON may be missing.
    NoSimd,
    /// Floats follow other rules, whatever registers there are.
    OtherFloats,
    /// Vectors may go into registers that the standard convention does not use.
    OtherVectors,
    Vectors256,
    Vectors512,
}

/// Why a program gets no verdict on its code.
pub enum Obstacle {
    /// The compiler may rightly refuse the program too, so it is not compiled.
    ToCompiling(String),
    /// The compiler must still get through the program.
    ToRunning(String),
}

/// The processor that one function is compiled for.
#[derive(Clone)]
struct Subtarget {
    known: &'static KnownSubtargets,
    /// Each property, with the processor, feature or option that caused it.
    properties: Vec<(Property, String)>,
    /// The integer registers that `+reserve-x18` and its like keep from the compiler, as bits.
    reserved: u32,
}

impl Subtarget {
    fn change(&mut self, adds: EnumSet<Property>, removes: EnumSet<Property>, cause: &str) {
        self.properties.retain(|(property, _)| !removes.contains(*property));
        self.properties.extend(adds.iter().map(|property| (property, cause.to_owned())));
    }

    fn note_reservation(&mut self, feature: &str) {
        let (sign, name) = feature.split_at(1);
        let number = name.strip_prefix("reserve-x").and_then(|number| number.parse().ok());
        let register = number.and_then(|number| 1u32.checked_shl(number)).unwrap_or(0);
        self.reserved =
            if sign == "+" { self.reserved | register } else { self.reserved & !register };
    }

    fn cause(&self, of: impl Into<EnumSet<Property>>) -> Option<&str> {
        let of = of.into();
        self.properties.iter().find(|it| of.contains(it.0)).map(|it| it.1.as_str())
    }

    fn has(&self, property: Property) -> bool {
        self.cause(property).is_some()
    }

    fn vector_obstacle(&self, function: &Function) -> Option<Obstacle> {
        let cause = self.cause(self.known.change_vector_abi)?;
        let name = &function.name;
        let reason = format!("vectors may be passed in another way with {cause}, as in @{name}");
        // x86-64 has no way at all to return a vector without SSE.
        Some(match self.cause(self.known.change_float_abi) {
            Some(_) => Obstacle::ToCompiling(reason),
            None => Obstacle::ToRunning(reason),
        })
    }
}

impl AbiOptions {
    /// Whether a function without attributes has the harness's convention for floats.
    pub fn has_standard_floats(&self) -> bool {
        self.subtarget(None).is_none_or(|it| it.cause(it.known.change_float_abi).is_none())
    }

    /// The convention of a module's code. A register is reserved only if every function has it so.
    pub fn abi(&self, module: &Module) -> Abi {
        let mut reserved = u32::MAX;
        for (id, _) in module.bodies() {
            reserved &= self.subtarget(Some(&module.functions[id])).map_or(0, |it| it.reserved);
            if reserved == 0 {
                return Abi::C;
            }
        }
        Abi::Reserving(reserved)
    }

    /// What a generated program had better not use. Vectors stay if they have registers of their
    /// own, since the compiler can then crash on them.
    pub fn unjudged_features(&self) -> FeatureSet {
        let mut features = FeatureSet::new();
        if !self.has_standard_floats() {
            features |= Feature::Float | Feature::Double;
        }
        if let Some(it) = self.subtarget(None)
            && it.cause(it.known.change_vector_abi).is_some()
            && (it.has(Property::NoSimd) || !self.has_standard_floats())
        {
            features |= Feature::Vectors;
        }
        features
    }
}

/// What stands in the way of a verdict on `program`, if it is compiled with these options by this
/// major version of LLVM.
pub fn obstacle(options: &AbiOptions, llvm: u32, program: Program) -> Option<Obstacle> {
    let (module, target) = (program.module, options.target);
    let plain = options.subtarget(None)?;
    if !has_layout(module, target.layout(Some(llvm))) {
        let reason = format!("it was read or made for another data layout than LLVM {llvm}'s");
        return Some(Obstacle::ToRunning(reason));
    }
    let subtarget = |function: &Function| match function.processor_hints().next() {
        Some(_) => options.subtarget(Some(function)).map(Cow::Owned),
        None => Some(Cow::Borrowed(&plain)),
    };
    let mut obstacle = None;
    for (id, body) in module.bodies() {
        let function = &module.functions[id];
        let own = subtarget(function)?;
        if let Some(cause) = own.cause(Property::Unsafe) {
            let reason = format!("{cause} is not known to keep the calling convention");
            return Some(Obstacle::ToCompiling(reason));
        }
        if let Some(cause) = own.cause(own.known.change_float_abi)
            && body.values.keys().any(|value| holds(body.ty(value), &Type::is_float))
        {
            let name = &function.name;
            let reason = format!("floats may follow other rules with {cause}, as in @{name}");
            return Some(Obstacle::ToCompiling(reason));
        }
        let with_harness = |signature| with_harness(&own, function, signature, llvm);
        let mut found = Vec::new();
        if is_entry(program, id, target) {
            found.extend(with_harness(&function.signature));
        }
        for inst in body.insts() {
            let Op::Call { callee, signature, .. } = &inst.op else { continue };
            let may_be_called = |(id, other): &(FuncId, &Function)| match body.as_function(*callee)
            {
                Some(named) => named == *id,
                None => other.signature.same_types(signature),
            };
            for (_, callee) in module.functions.iter().filter(may_be_called) {
                if callee.body.is_none() {
                    found.extend(with_harness(signature));
                } else if !function.processor_hints().eq(callee.processor_hints()) {
                    let other = subtarget(callee)?;
                    found.extend(between([(function, &own), (callee, &other)], target));
                }
            }
        }
        for one in found {
            match one {
                Obstacle::ToCompiling(_) => return Some(one),
                Obstacle::ToRunning(_) => _ = obstacle.get_or_insert(one),
            }
        }
    }
    obstacle
}

/// Whether versions of LLVM differ in where the module puts something in memory.
pub fn depends_on_layout(module: &Module, target: Target) -> bool {
    [OLDEST_LLVM, NEWEST_LLVM].iter().any(|llvm| !has_layout(module, target.layout(Some(*llvm))))
}

/// Whether the module's own layout and this one agree on the types that it puts in memory.
fn has_layout(module: &Module, layout: DataLayout) -> bool {
    let own = module.layout(layout.target);
    let differs = |ty: Type| {
        let is_aligned_apart = |part| own.align(part) != layout.align(part);
        own.size(ty) != layout.size(ty) || ty.is_aggregate() && holds(ty, &is_aligned_apart)
    };
    let insts = module.bodies().flat_map(|(_, body)| body.insts());
    let addressed = insts.filter_map(|inst| match inst.op {
        Op::Alloca { ty, .. } | Op::GetElementPtr { ty, .. } => Some(ty),
        _ => None,
    });
    own == layout || !module.globals.values().map(|global| global.ty).chain(addressed).any(differs)
}

fn is_entry(program: Program, id: FuncId, target: Target) -> bool {
    match program.calls {
        Some(calls) => calls.iter().any(|call| call.function == id),
        None => harness_can_call(target, &program.module.functions[id].signature),
    }
}

/// Whether the type, or a part of it, passes the test.
fn holds(ty: Type, test: &impl Fn(Type) -> bool) -> bool {
    match ty.aggregate() {
        Some(aggregate) => aggregate.member_types().iter().any(|member| holds(*member, test)),
        None => test(ty),
    }
}

fn passes(signature: &Signature, test: impl Fn(Type) -> bool) -> bool {
    signature.params.iter().chain(&signature.result).any(|value| holds(value.ty, &test))
}

/// For a call with this signature between `function` and the harness, in either direction.
fn with_harness(
    subtarget: &Subtarget,
    function: &Function,
    signature: &Signature,
    llvm: u32,
) -> Option<Obstacle> {
    if llvm < subtarget.known.float_vectors_since
        && passes(signature, |ty| ty.is_vector() && ty.is_float())
    {
        let name = &function.name;
        let reason = format!("LLVM {llvm} passes vectors of floats in another way, as in @{name}");
        return Some(Obstacle::ToRunning(reason));
    }
    passes(signature, Type::is_vector).then(|| subtarget.vector_obstacle(function))?
}

/// For a call from the first function to the second, whose attributes differ.
fn between(ends: [(&Function, &Subtarget); 2], target: Target) -> Option<Obstacle> {
    let [(caller, one), (callee, other)] = ends;
    let signature = &callee.signature;
    if passes(signature, Type::is_vector)
        && let Some(obstacle) = one.vector_obstacle(caller).or(other.vector_obstacle(callee))
    {
        return Some(obstacle);
    }
    let differs = |property| one.has(property) != other.has(property);
    let wider = |bits| passes(signature, |ty| ty.is_vector() && register_bits(ty, target) > bits);
    // Whether 512-bit registers are used depends on tuning as well.
    let is_split_differently = wider(128) && differs(Property::Vectors256)
        || wider(256) && (one.has(Property::Vectors512) || other.has(Property::Vectors512));
    // On x86-32 `fastcc` puts floats into SSE registers if there are any.
    let moves_floats = signature.convention != Convention::C
        && differs(Property::NoSimd)
        && passes(signature, Type::is_float);
    (is_split_differently || moves_floats).then(|| {
        Obstacle::ToRunning(format!(
            "@{} and @{} have different target-cpu or target-features, and so may use different \
             registers for their call",
            caller.name, callee.name
        ))
    })
}

/// The width of the widest register that a vector could be passed in.
fn register_bits(vector: Type, target: Target) -> u32 {
    let (lanes, width) = (vector.lanes() as u32, target.scalar_bits(vector.element()));
    // AVX-512 has rules of its own for a mask of an odd length.
    if width == 1 && !lanes.is_power_of_two() {
        return u32::MAX;
    }
    lanes.next_power_of_two() * width.next_power_of_two().max(8)
}
