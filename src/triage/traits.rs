//! What a program is made of, in terms coarse enough that all cases of one bug share some.

use std::fmt;

use phidiff_ir::{
    BinaryOp, BlockId, Body, CastOp, Feature, FeatureSet, FuncId, Module, Op, Scalar, Terminator,
    Type, Value,
};
use phidiff_oracle::Site;
use serde::{Deserialize, Serialize};

/// Constructs that a compiler handles with the same code.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Family {
    Additive,
    Logic,
    Compare,
    Truncate,
    ZeroExtend,
    SignExtend,
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Feature(Feature),
}

/// Types that a compiler handles with the same code, from the most to the least ordinary.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    Narrow,
    I64,
    Floating,
    Bool,
    Odd,
    Vector,
}

/// A family, on a class of types or on any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Trait {
    pub family: Family,
    pub class: Option<Class>,
}

impl fmt::Display for Trait {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.family)?;
        self.class.iter().try_for_each(|class| write!(f, ":{class}"))
    }
}

/// Where a construct stands.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Instruction(Site),
    Phi(FuncId, Value),
    Terminator(FuncId, BlockId),
}

/// One instruction, phi or terminator.
#[derive(Clone, Copy, Debug)]
pub struct Construct {
    pub place: Place,
    pub family: Family,
    /// A bit for each [`Class`] among its types.
    classes: u8,
}

impl Construct {
    pub fn has(&self, wanted: Trait) -> bool {
        self.family == wanted.family
            && wanted.class.is_none_or(|it| self.classes >> it as u8 & 1 != 0)
    }

    /// The trait that says the most about this construct.
    pub fn narrowest(&self) -> Trait {
        use Class::*;
        let classes = [Vector, Odd, Bool, Floating, I64, Narrow].into_iter();
        let mut traits = classes.map(|class| Trait { family: self.family, class: Some(class) });
        traits.find(|it| self.has(*it)).unwrap_or(Trait { family: self.family, class: None })
    }
}

pub fn constructs(module: &Module) -> Vec<Construct> {
    let mut all = Vec::new();
    for (function, body) in module.bodies() {
        for (block, contents) in &body.blocks {
            let mut add = |place, family, classes| all.push(Construct { place, family, classes });
            for phi in &contents.phis {
                let place = Place::Phi(function, phi.result);
                add(place, Family::Feature(Feature::Phis), classes(body.ty(phi.result)));
            }
            for (index, inst) in contents.insts.iter().enumerate() {
                let Some(family) = family(&inst.op) else { continue };
                let place = Place::Instruction(Site { function, block, index });
                add(place, family, instruction_classes(body, &inst.op, inst.result));
            }
            if let Terminator::Switch { value, .. } = contents.terminator {
                add(
                    Place::Terminator(function, block),
                    Family::Feature(Feature::Switch),
                    classes(body.ty(value)),
                );
            }
        }
    }
    all
}

fn family(op: &Op) -> Option<Family> {
    use Feature::*;
    Some(Family::Feature(match op {
        Op::Binary { op: BinaryOp::Add | BinaryOp::Sub, .. } => return Some(Family::Additive),
        Op::Binary { op: BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, .. } => {
            return Some(Family::Logic);
        }
        Op::ICmp { .. } => return Some(Family::Compare),
        Op::Cast { op: CastOp::Trunc, .. } => return Some(Family::Truncate),
        Op::Cast { op: CastOp::ZExt, .. } => return Some(Family::ZeroExtend),
        Op::Cast { op: CastOp::SExt, .. } => return Some(Family::SignExtend),
        Op::ExtractValue { .. } | Op::InsertValue { .. } => return None,
        Op::Binary { op: BinaryOp::Mul, .. } => Multiply,
        Op::Binary { op, .. } if op.is_division() => Divide,
        Op::Binary { op, .. } if op.is_shift() => Shifts,
        Op::Binary { .. } | Op::FNeg(_) => FloatArithmetic,
        Op::Cast { op: CastOp::PtrToInt | CastOp::IntToPtr, .. } => PointerCasts,
        Op::Cast { op: CastOp::Bitcast, .. } => Bitcast,
        Op::Cast { .. } => FloatConversions,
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
        Op::Call { .. } => OutsideCalls,
        Op::Intrinsic { intrinsic, .. } => intrinsic.feature(),
    }))
}

fn instruction_classes(body: &Body, op: &Op, result: Option<Value>) -> u8 {
    let of = |value: Value| classes(body.ty(value));
    match op {
        // The `i1` in these says nothing.
        Op::ICmp { lhs, .. } | Op::FCmp { lhs, .. } | Op::Select { if_true: lhs, .. } => of(*lhs),
        _ => op.operands().into_iter().chain(result).map(of).fold(0, |all, one| all | one),
    }
}

fn classes(ty: Type) -> u8 {
    let element = match ty.element() {
        Scalar::I32 | Scalar::Ptr(_) => None,
        Scalar::I1 => Some(Class::Bool),
        Scalar::I8 | Scalar::I16 => Some(Class::Narrow),
        Scalar::I64 => Some(Class::I64),
        Scalar::Int(_) => Some(Class::Odd),
        Scalar::Float | Scalar::Double => Some(Class::Floating),
    };
    let vector = matches!(ty, Type::Vector(..) | Type::VectorPair(..)).then_some(Class::Vector);
    element.into_iter().chain(vector).map(|class| 1 << class as u8).sum()
}

/// The most unusual trait of a reduced case.
pub fn essential(module: &Module) -> Option<Trait> {
    let rank = |it: &Trait| {
        use Feature::*;
        let family = match it.family {
            Family::Feature(PointerCasts | Gep)
            | Family::Additive
            | Family::Logic
            | Family::Compare => 0,
            Family::Feature(Loads | Stores | OutsideCalls | Phis | Select | LaneAccess) => 1,
            Family::Truncate | Family::ZeroExtend | Family::SignExtend => 2,
            Family::Feature(_) => 4,
        };
        (family + usize::from(it.class.is_some()), *it)
    };
    constructs(module).iter().map(Construct::narrowest).max_by_key(rank)
}

/// The feature whose absence is most likely to avoid a bug with this reduced case.
pub fn avoidable_by(used: FeatureSet, essential: Option<Trait>) -> Option<Feature> {
    match essential.map(|it| it.family) {
        Some(Family::Feature(feature)) if used.contains(feature) => Some(feature),
        _ => used.iter().next_back(),
    }
}
