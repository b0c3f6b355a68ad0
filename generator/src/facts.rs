//! What the generator knows about a value without running the program.
//!
//! This is a forward analysis that runs as the code is written. Each value has one [`Facts`], which
//! [`derive`] computes from the instruction and the facts of its operands. Nothing is iterated to a
//! fixed point: the code that writes a phi, a load or a call states the facts of its result, and
//! then gives it only inputs that meet them.
//!
//! Three facts keep every run defined, so each must hold on every input. One that claims too much
//! makes a case inconclusive; one that claims too little only makes programs tamer.
//!
//! - `may_be_poison`: the interpreter may not know some lane, because it is poison, `undef`, or
//!   left open by LLVM. It spreads from operands to results. Such a value is never a branch's
//!   condition, an address or a divisor. `add nsw %x, 1` always has it; `add %x, 1` if `%x` does.
//! - `most`: an unsigned upper bound. After `%i = and %x, 7`, `%i` is a safe shift amount for an
//!   `i8` and a safe index into eight elements. A value that may be poison has no bound.
//! - `place`: what an address points at, how it is aligned, and how many bytes follow it.
//!
//! The others only steer choices, and a mistake in them costs no more than a duller case: `variety`
//! picks conditions that go both ways, and `is_used` and `is_held` pick operands.
//!
//! Where a snippet knows more than its instructions show, as of a `getelementptr inbounds` whose
//! index it has masked, it says so with `Builder::trust`.

use phidiff_ir::{
    BinaryOp, Body, CastOp, Constant, Flags, Lane, Op, SecondaryMap, Type, TypeShape, Value,
};

use crate::numbers::width;
use crate::objects::Place;

/// How much a value changes from one input to the next.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variety {
    #[default]
    Fixed,
    Partial,
    /// Every bit is about as likely set as clear, so a test of it branches evenly.
    Full,
}

#[derive(Clone, Copy)]
pub struct Facts {
    pub ty: Type,
    /// Some lane may be undefined or poison.
    pub may_be_poison: bool,
    pub is_used: bool,
    /// Kept back as an operand, so that it stays live.
    pub is_held: bool,
    pub variety: Variety,
    /// No lane is above this, read as unsigned.
    pub most: Option<u32>,
    /// Where it points, if it is an address: a pointer, or an integer made from one.
    pub place: Option<Place>,
}

impl Default for Facts {
    fn default() -> Self {
        Self::of(Type::I32, Variety::Fixed)
    }
}

impl Facts {
    pub fn of(ty: Type, variety: Variety) -> Self {
        let (may_be_poison, is_used, is_held) = (false, false, false);
        Self { ty, may_be_poison, is_used, is_held, variety, most: None, place: None }
    }

    pub fn of_constant(constant: &Constant) -> Self {
        let most = constant.lanes.iter().try_fold(0, |most: u32, lane| match lane {
            Lane::Bits(bits) => Some(most.max(u32::try_from(*bits).ok()?)),
            _ => None,
        });
        let may_be_poison =
            constant.lanes.iter().any(|lane| matches!(lane, Lane::Undef | Lane::Poison));
        Self { most, may_be_poison, ..Self::of(constant.ty, Variety::Fixed) }
    }

    /// Whether this is a number or a vector of them, and so fit for any operation on its type.
    pub fn is_number(&self) -> bool {
        self.place.is_none() && !self.ty.is_aggregate() && !self.ty.is_ptr()
    }

    /// Whether this is an integer scalar, wider than `i1`, that is sure to be known.
    pub fn is_known_int(&self) -> bool {
        self.is_number() && !self.may_be_poison && is_wide_int(self.ty) && self.ty.is_scalar()
    }

    fn is_below(&self, limit: u32) -> bool {
        self.most.is_some_and(|most| most < limit)
    }
}

/// Whether the lanes are integers wider than `i1`.
pub fn is_wide_int(ty: Type) -> bool {
    ty.is_int() && width(ty) > 1
}

pub type FactTable = SecondaryMap<Value, Facts>;

/// The facts about the result of `op`.
pub fn derive(facts: &FactTable, body: &Body, op: &Op, ty: Type, flags: Flags) -> Facts {
    let mut result = Facts::of(ty, Variety::Fixed);
    op.for_each_operand(|operand| {
        result.may_be_poison |= facts[operand].may_be_poison;
        result.variety = result.variety.max(facts[operand].variety);
    });
    result.may_be_poison |= flags.intersects(Flags::POISONING) || may_be_unknown(facts, op, ty);
    if !keeps_variety(op) {
        result.variety = result.variety.min(Variety::Partial);
    }
    result.most = upper_bound(facts, body, op).filter(|_| !result.may_be_poison);
    result
}

/// Whether known operands can give an unknown result.
fn may_be_unknown(facts: &FactTable, op: &Op, ty: Type) -> bool {
    match op {
        Op::Binary { op, rhs, .. } => op.is_shift() && !facts[*rhs].is_below(width(ty)),
        Op::Cast { op: CastOp::FpToSi | CastOp::FpToUi, .. } => true,
        // The bits of a NaN are arbitrary.
        Op::Cast { op: CastOp::Bitcast, value } => facts[*value].ty.is_float(),
        Op::ExtractElement { vector, index } | Op::InsertElement { vector, index, .. } => {
            !facts[*index].is_below(facts[*vector].ty.lanes() as u32)
        }
        Op::ShuffleVector { mask, .. } => mask.contains(&None),
        Op::Intrinsic { intrinsic, args } => {
            intrinsic.row().may_be_unspecified
                || intrinsic.shape() == TypeShape::Shift && !facts[args[1]].is_below(width(ty))
        }
        Op::FNeg(_)
        | Op::Cast { .. }
        | Op::ICmp { .. }
        | Op::FCmp { .. }
        | Op::Select { .. }
        | Op::Freeze(_)
        | Op::ExtractValue { .. }
        | Op::InsertValue { .. }
        | Op::Alloca { .. }
        | Op::GetElementPtr { .. }
        | Op::Load { .. }
        | Op::Store { .. }
        | Op::AtomicRmw { .. }
        | Op::CmpXchg { .. }
        | Op::Fence(_)
        | Op::Call { .. } => false,
    }
}

fn keeps_variety(op: &Op) -> bool {
    match op {
        Op::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor, lhs, rhs } => lhs != rhs,
        Op::Cast { op, .. } => matches!(op, CastOp::Trunc | CastOp::Bitcast),
        Op::Intrinsic { intrinsic, .. } => intrinsic.row().permutes_bits,
        Op::Freeze(_) | Op::ExtractElement { .. } => true,
        _ => false,
    }
}

fn upper_bound(facts: &FactTable, body: &Body, op: &Op) -> Option<u32> {
    match op {
        Op::Binary { op: BinaryOp::And, lhs, rhs } => {
            [facts[*lhs].most, facts[*rhs].most].into_iter().flatten().min()
        }
        Op::Binary { op: BinaryOp::URem, rhs, .. } => facts[*rhs].most?.checked_sub(1),
        Op::Binary { op: BinaryOp::Sub, lhs, rhs } => {
            let Lane::Bits(from) = body.as_constant(*lhs)?.uniform()? else { return None };
            facts[*lhs].most.filter(|_| facts[*rhs].most.is_some_and(|most| from >= most.into()))
        }
        Op::Cast { op: CastOp::ZExt, value } if width(facts[*value].ty) == 1 => Some(1),
        Op::Cast { op: CastOp::ZExt | CastOp::Trunc, value } => facts[*value].most,
        _ => None,
    }
}

/// Whether values of this type can share memory with those of other types.
pub fn fills_bytes(ty: Type) -> bool {
    width(ty).is_multiple_of(8)
}
