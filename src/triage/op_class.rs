//! Sorts a program's operations into classes so coarse that all cases of one bug share one.
//!
//! - A *construct* is one thing in a program that can be taken out: an instruction, a phi, a
//!   switch, a return, a narrow parameter, or the use of a global's address.
//! - An [`OpFamily`] is the constructs that a compiler handles with the same code, such as all
//!   shifts. It is *common* if most programs have it, and *rare* otherwise.
//! - A [`TypeClass`] is the same for types, such as all vectors.
//! - An [`OpClass`] is a family on one type class or on any, such as shifts of vectors.
//!
//! Classes are ranked by how unusual they are. Reduction removes all that it can, so the most
//! unusual class that is left is the likeliest cause of the failure.
//!
//! The grouping is a guess at how back ends are built. Where it is too fine, one bug gives several
//! findings. Where it is too coarse, two bugs of one stage give one. The classes' serialised names
//! are part of bugs' ids.

use std::cmp::Reverse;

use phidiff_ir::{
    BinaryOp, Body, CastOp, Constant, Extension, Feature, FeatureSet, Inst, Lane, Module, Op,
    Scalar, Symbol, Terminator, Type, Value,
};
use serde::{Deserialize, Serialize};

/// Constructs that a compiler handles with the same code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OpFamily {
    Additive,
    Logic,
    Compare,
    Truncate,
    ZeroExtend,
    SignExtend,
    Call,
    Return,
    /// An operand that names a global.
    GlobalAddress,
    #[serde(untagged)]
    Feature(Feature),
}

/// Types that a compiler handles with the same code, from the most to the least ordinary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TypeClass {
    /// Any type but a vector.
    Scalar,
    Narrow,
    I64,
    Floating,
    Bool,
    Odd,
    Vector,
}

/// A family, on a class of types or on any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OpClass {
    pub family: OpFamily,
    pub class: Option<TypeClass>,
}

impl OpFamily {
    /// The families that most programs have, from the most to the least ordinary.
    const COMMON: [Self; 21] = {
        use Feature::*;
        [
            Self::Return,
            Self::Feature(PointerCasts),
            Self::Feature(Gep),
            Self::Feature(Loads),
            Self::Feature(Stores),
            Self::GlobalAddress,
            Self::Call,
            Self::Logic,
            Self::Additive,
            Self::Compare,
            Self::Feature(Phis),
            Self::ZeroExtend,
            Self::Feature(Select),
            Self::Feature(LaneAccess),
            Self::Feature(FloatArithmetic),
            Self::Truncate,
            Self::SignExtend,
            Self::Feature(Bitcast),
            Self::Feature(Multiply),
            Self::Feature(Shifts),
            Self::Feature(Switch),
        ]
    };

    fn rarity(self) -> usize {
        // An atomic that reduction has left is a likelier cause than the arithmetic around it.
        let is_atomic = matches!(self, Self::Feature(Feature::AtomicRmw | Feature::Cmpxchg));
        let rare = Self::COMMON.len() + usize::from(is_atomic);
        Self::COMMON.iter().position(|common| *common == self).unwrap_or(rare)
    }

    pub fn is_rare(self) -> bool {
        !Self::COMMON.contains(&self)
    }
}

/// What one instruction, phi, switch, return, parameter or global's address is.
#[derive(Clone, Copy, Debug)]
pub struct Construct {
    family: OpFamily,
    /// A bit for each [`TypeClass`] among its types.
    type_classes: u8,
}

impl Construct {
    pub const GLOBAL_ADDRESS: Self = Self { family: OpFamily::GlobalAddress, type_classes: 0 };

    pub fn of_instruction(body: &Body, inst: &Inst) -> Option<Self> {
        Some(Self {
            family: family(body, inst)?,
            type_classes: instruction_type_classes(body, &inst.op, inst.result),
        })
    }

    pub fn of_phi(ty: Type) -> Self {
        Self { family: OpFamily::Feature(Feature::Phis), type_classes: type_classes(ty) }
    }

    pub fn of_terminator(body: &Body, terminator: &Terminator) -> Option<Self> {
        let family = match terminator {
            Terminator::Switch { .. } => OpFamily::Feature(Feature::Switch),
            Terminator::Return(_) => OpFamily::Return,
            _ => return None,
        };
        Some(Self { family, type_classes: type_classes(body.ty(terminator.operand()?)) })
    }

    /// A narrow parameter is a truncation of the register or slot that it comes in.
    pub fn of_param(ty: Type) -> Option<Self> {
        let is_narrow = matches!(ty, Type::Scalar(Scalar::Int(..32)));
        is_narrow.then(|| Self { family: OpFamily::Truncate, type_classes: type_classes(ty) })
    }

    pub fn has(self, wanted: OpClass) -> bool {
        let has = |class: TypeClass| self.type_classes >> class as u8 & 1 != 0;
        self.family == wanted.family
            && match wanted.class {
                Some(TypeClass::Scalar) => !has(TypeClass::Vector),
                class => class.is_none_or(has),
            }
    }

    /// The class that says the most about this construct. A rare operation has little code of its
    /// own, which serves all its scalar types.
    fn narrowest(self) -> OpClass {
        use TypeClass::*;
        let types: &[_] = match self.family.is_rare() {
            true => &[Vector, Scalar],
            false => &[Vector, Odd, Bool, Floating, I64, Narrow],
        };
        let mut classes = types.iter().map(|it| OpClass { family: self.family, class: Some(*it) });
        classes.find(|it| self.has(*it)).unwrap_or(OpClass { family: self.family, class: None })
    }
}

fn constructs(module: &Module) -> impl Iterator<Item = Construct> {
    module.bodies().flat_map(|(_, body)| {
        let params = body.params.iter().filter_map(|param| Construct::of_param(body.ty(*param)));
        params.chain(body.blocks.values().flat_map(|block| {
            let phis = block.phis.iter().map(|phi| Construct::of_phi(body.ty(phi.result)));
            let insts = block.insts.iter().filter_map(|inst| Construct::of_instruction(body, inst));
            let mut address = None;
            block.for_each_operand(|operand| {
                if body.as_constant(operand).is_some_and(names_a_global) {
                    address = Some(Construct::GLOBAL_ADDRESS);
                }
            });
            phis.chain(insts)
                .chain(Construct::of_terminator(body, &block.terminator))
                .chain(address)
        }))
    })
}

pub fn names_a_global(constant: &Constant) -> bool {
    constant
        .lanes
        .iter()
        .any(|lane| matches!(lane, Lane::Address { symbol: Symbol::Global(_), .. }))
}

pub fn occurs(module: &Module, wanted: OpClass) -> bool {
    constructs(module).any(|construct| construct.has(wanted))
}

/// The operation classes of a module, the most unusual first.
pub fn ranked(module: &Module) -> Vec<OpClass> {
    let mut classes: Vec<_> = constructs(module).map(Construct::narrowest).collect();
    classes.sort_unstable_by_key(|it| Reverse((it.family.rarity(), it.class, it.family)));
    classes.dedup();
    classes
}

/// The features that a reduced case uses, from the likeliest cause of its failure to the least.
pub fn likely_features(used: FeatureSet, needed: &[OpClass]) -> Vec<Feature> {
    use Feature::*;
    let families = |rare: bool| {
        needed.iter().filter_map(move |it| match it.family {
            OpFamily::Feature(feature) if it.family.is_rare() == rare => Some(feature),
            _ => None,
        })
    };
    // Reduction tries hard to be rid of unusual features, so one that is left is likely to matter.
    let unusual = (used - Feature::PNACL) | OveralignedAlloca | Unaligned | SiblingPhis;
    // Several edges to one block come first, since `br` can have them as well as `switch`.
    let likely = [MultiEdges]
        .into_iter()
        .chain(families(true))
        .chain(unusual)
        .chain(families(false))
        .chain(used.iter().rev());
    let mut left = used;
    likely.filter(|feature| left.remove(*feature)).collect()
}

fn family(body: &Body, inst: &Inst) -> Option<OpFamily> {
    use CastOp::{FpExt, FpToSi, FpToUi, FpTrunc, SiToFp, UiToFp};
    use {BinaryOp::*, Feature::*};
    let is_double_word = |value: Value| body.ty(value) == Type::I128;
    Some(OpFamily::Feature(match &inst.op {
        // Most targets have no other way to make these atomic.
        Op::Load { ordering: Some(_), .. } if inst.result.is_some_and(is_double_word) => Cmpxchg,
        Op::Store { ordering: Some(_), value, .. } | Op::AtomicRmw { value, .. }
            if is_double_word(*value) =>
        {
            Cmpxchg
        }
        Op::Binary { op: Add | Sub, .. } => return Some(OpFamily::Additive),
        Op::Binary { op: And | Or | Xor, .. } => {
            return Some(OpFamily::Logic);
        }
        Op::ICmp { .. } => return Some(OpFamily::Compare),
        Op::Cast { op: CastOp::Trunc, .. } => return Some(OpFamily::Truncate),
        Op::Cast { op: CastOp::ZExt, .. } => return Some(OpFamily::ZeroExtend),
        Op::Cast { op: CastOp::SExt, .. } => return Some(OpFamily::SignExtend),
        Op::ExtractValue { .. } | Op::InsertValue { .. } => return None,
        Op::Binary { op: Mul, .. } => Multiply,
        Op::Binary { op: UDiv | SDiv | URem | SRem, .. } => Divide,
        Op::Binary { op: Shl | LShr | AShr, .. } => Shifts,
        Op::Binary { op: FAdd | FSub | FMul | FDiv | FRem, .. } | Op::FNeg(_) => FloatArithmetic,
        Op::Cast { op: CastOp::PtrToInt | CastOp::IntToPtr, .. } => PointerCasts,
        Op::Cast { op: CastOp::Bitcast, .. } => Bitcast,
        Op::Cast { op: FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp, .. } => {
            FloatConversions
        }
        Op::FCmp { .. } => Fcmp,
        Op::Select { .. } => Select,
        Op::Freeze(_) => Freeze,
        Op::ExtractElement { .. } | Op::InsertElement { .. } => LaneAccess,
        Op::ShuffleVector { .. } => Shuffle,
        Op::Alloca { .. } => Alloca,
        Op::GetElementPtr { .. } => Gep,
        Op::Load { .. } => Loads,
        Op::Store { .. } => Stores,
        Op::AtomicRmw { .. } => AtomicRmw,
        Op::CmpXchg { .. } => Cmpxchg,
        Op::Fence(_) => Fence,
        Op::Call { signature, .. } => {
            let extends = signature.params.iter().any(|it| it.extension == Some(Extension::Sign));
            return Some(if extends { OpFamily::SignExtend } else { OpFamily::Call });
        }
        Op::Intrinsic { intrinsic, .. } => intrinsic.feature(),
    }))
}

fn instruction_type_classes(body: &Body, op: &Op, result: Option<Value>) -> u8 {
    let of = |value: Value| type_classes(body.ty(value));
    match op {
        // The `i1` in these says nothing.
        Op::ICmp { lhs, .. } | Op::FCmp { lhs, .. } | Op::Select { if_true: lhs, .. } => of(*lhs),
        _ => op.operands().into_iter().chain(result).map(of).fold(0, |all, one| all | one),
    }
}

fn type_classes(ty: Type) -> u8 {
    let element = match ty.element() {
        Scalar::I32 | Scalar::Ptr(_) => None,
        Scalar::I1 => Some(TypeClass::Bool),
        Scalar::I8 | Scalar::I16 => Some(TypeClass::Narrow),
        Scalar::I64 => Some(TypeClass::I64),
        Scalar::Int(_) => Some(TypeClass::Odd),
        Scalar::Float(_) => Some(TypeClass::Floating),
    };
    let vector = ty.holds_vector().then_some(TypeClass::Vector);
    element.into_iter().chain(vector).map(|class| 1 << class as u8).sum()
}
