//! The intrinsics that compute a value.

use phidiff_ir::TypeShape::{self, *};
use phidiff_ir::{
    CastOp, Feature, Flags, Intrinsic, Op, PAIR_FLAG, PAIR_VALUE, Scalar, Type, Value,
};
use smallvec::{SmallVec, smallvec};
use strum::VariantArray;

use crate::builder::Builder;
use crate::facts::is_wide_int;

/// The intrinsics of the shapes that `fits` accepts, in the order of their table.
pub(super) fn intrinsics_of(fits: impl Fn(TypeShape) -> bool) -> SmallVec<[Intrinsic; 64]> {
    Intrinsic::VARIANTS.iter().copied().filter(|intrinsic| fits(intrinsic.shape())).collect()
}

/// Whether each lane of the result is an integer made from the same lane of integer operands.
fn is_on_integer_lanes(shape: TypeShape) -> bool {
    match shape {
        Integers(_) | BytePairs | Shift | FunnelShift | ThreeWay => true,
        // Other snippets write these.
        Overflow | Reduction | Hint | Floats(_) | FloatToInteger | MemoryCopy | MemoryFill
        | SaveStack | RestoreStack | Lifetime | Effect(_) | Query(_) => false,
    }
}

impl Builder<'_> {
    /// An intrinsic whose shape `fits` and whose family is on.
    fn choose_intrinsic(&mut self, fits: impl Fn(TypeShape) -> bool) -> Option<Intrinsic> {
        let mut allowed = intrinsics_of(fits);
        allowed.retain(|option| self.theme.has(option.feature()));
        (!allowed.is_empty()).then(|| self.choices.pick(&allowed))
    }

    pub(super) fn int_intrinsic(&mut self) -> Option<Value> {
        let has_vectors = self.theme.has(Feature::VectorIntrinsics);
        let has_reductions = self.theme.has(Feature::Reductions);
        let fits = |ty: Type| ty.is_int() && (ty.is_scalar() || has_vectors || has_reductions);
        let source = self.source(fits)?;
        let mut ty = self.ty(source);
        if ty.is_vector() && has_reductions && (!has_vectors || self.choices.below(3) == 2) {
            let reduction = self.choose_intrinsic(|shape| shape == Reduction)?;
            return self.intrinsic(reduction, ty.element().into(), &[source]);
        }
        let intrinsic = self.choose_intrinsic(is_on_integer_lanes)?;
        let mut flags = Flags::empty();
        if intrinsic.row().has_edge_flag() {
            flags = self.choices.pick(&[flags, flags, Flags::EDGE_IS_POISON]);
        }
        let args = self.intrinsic_operands(intrinsic.shape(), source)?;
        if intrinsic.shape() == ThreeWay {
            let result = ty.with_element(self.some_type().element());
            ty = [result, ty].into_iter().find(|ty| is_wide_int(*ty) && self.theme.allows(*ty))?;
        }
        self.emit_with(ty, Op::Intrinsic { intrinsic, args }, flags)
    }

    pub(super) fn float_intrinsic(&mut self) -> Option<Value> {
        let intrinsic = self.choose_intrinsic(|shape| matches!(shape, Floats(_)))?;
        let source = self.source(Type::is_float)?;
        let args = self.intrinsic_operands(intrinsic.shape(), source)?;
        self.intrinsic(intrinsic, self.ty(source), &args)
    }

    /// The operands of a lane-wise intrinsic, `source` among them.
    fn intrinsic_operands(
        &mut self,
        shape: TypeShape,
        source: Value,
    ) -> Option<SmallVec<[Value; 4]>> {
        let ty = self.ty(source);
        Some(match shape {
            Integers(count) | Floats(count) => self.alike_operands(source, count),
            BytePairs => shape.accepts(&[ty], Some(ty)).then(|| smallvec![source])?,
            ThreeWay => self.alike_operands(source, 2),
            Shift => smallvec![source, self.shift_amount(ty)],
            FunnelShift => {
                let low = if self.choices.flip() { source } else { self.partner(source) };
                let amount =
                    if self.choices.flip() { self.shift_amount(ty) } else { self.operand(ty) };
                smallvec![source, low, amount]
            }
            Overflow | Reduction | Hint | FloatToInteger | MemoryCopy | MemoryFill | SaveStack
            | RestoreStack | Lifetime | Effect(_) | Query(_) => return None,
        })
    }

    fn alike_operands(&mut self, source: Value, count: usize) -> SmallVec<[Value; 4]> {
        if count == 1 {
            return smallvec![source];
        }
        let partner = self.partner(source);
        let (lhs, rhs) = self.ordered(source, partner);
        [lhs, rhs].into_iter().chain((2..count).map(|_| self.partner(source))).collect()
    }

    /// The pair that an overflow intrinsic gives for `source` and `partner`.
    pub fn overflow(&mut self, source: Value, partner: Value) -> Option<Value> {
        let intrinsic = self.choose_intrinsic(|shape| shape == Overflow)?;
        let (lhs, rhs) = self.ordered(source, partner);
        self.intrinsic(intrinsic, self.ty(source).paired(), &[lhs, rhs])
    }

    pub fn field(&mut self, pair: Value, field: u32) -> Option<Value> {
        self.emit(self.ty(pair).field(field)?, Op::ExtractValue { aggregate: pair, field })
    }

    pub(super) fn overflow_and_use(&mut self) -> Option<Value> {
        // A field of an earlier pair keeps the flag live across whatever came between.
        if self.choices.below(6) == 5
            && let Some(pair) = self.find(|_, facts| facts.ty.is_pair())
        {
            let pair = self.rebuild_pair(pair).unwrap_or(pair);
            return self.field(pair, PAIR_FLAG);
        }
        let source = self.source(Type::is_int)?;
        let ty = self.ty(source);
        self.theme.allows(ty.with_element(Scalar::I1)).then_some(())?;
        let partner = self.partner(source);
        let pair = self.overflow(source, partner)?;
        let sum = if self.choices.below(4) < 3 { self.field(pair, PAIR_VALUE) } else { None };
        let flag = self.field(pair, PAIR_FLAG)?;
        match self.choices.below(4) {
            0 => Some(flag),
            1 if is_wide_int(ty) => {
                let op = self.choices.pick(&[CastOp::ZExt, CastOp::SExt]);
                let carry = self.cast(op, flag, ty)?;
                let other = self.partner(carry);
                self.merge(other, carry)
            }
            _ => {
                let first = sum.unwrap_or_else(|| self.constant(ty));
                let second = if self.choices.flip() { self.constant(ty) } else { self.operand(ty) };
                let (if_true, if_false) = self.choices.either_order(first, second);
                self.select(flag, if_true, if_false)
            }
        }
    }

    /// A pair that is handled as one value.
    fn rebuild_pair(&mut self, pair: Value) -> Option<Value> {
        let ty = self.theme.has(Feature::Aggregates).then_some(self.ty(pair))?;
        let field = self.choices.pick(&[PAIR_VALUE, PAIR_FLAG]);
        let value = self.operand(ty.field(field)?);
        let changed = self.emit(ty, Op::InsertValue { aggregate: pair, value, field })?;
        let condition = self.condition();
        let chosen = self.select(condition, changed, pair).unwrap_or(changed);
        self.field(chosen, PAIR_VALUE)?;
        Some(chosen)
    }
}
