//! The intrinsics that compute a value.

use phidiff_ir::Intrinsic::{self, *};
use phidiff_ir::{CastOp, Feature, Flags, Op, PAIR_FLAG, PAIR_VALUE, Scalar, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::builder::Builder;
use crate::facts::is_wide_int;
use crate::numbers::width;

const ON_INTEGERS: &[Intrinsic] = &[
    Bswap, BitReverse, Ctpop, Ctlz, Cttz, Fshl, Fshr, Abs, SMin, SMax, UMin, UMax, SCmp, UCmp,
    SAddSat, UAddSat, SSubSat, USubSat, SShlSat, UShlSat,
];
const REDUCTIONS: &[Intrinsic] = &[
    ReduceAdd, ReduceMul, ReduceAnd, ReduceOr, ReduceXor, ReduceSMin, ReduceSMax, ReduceUMin,
    ReduceUMax,
];
const ON_FLOATS: &[Intrinsic] = &[
    Fabs, Sqrt, CopySign, Floor, Ceil, Trunc, Rint, NearbyInt, Round, RoundEven, MinNum, MaxNum,
    Minimum, Maximum, Fma, FMulAdd,
];
const WITH_OVERFLOW: &[Intrinsic] =
    &[SAddOverflow, UAddOverflow, SSubOverflow, USubOverflow, SMulOverflow, UMulOverflow];

impl Builder<'_> {
    /// One of `options` whose family is on.
    fn choose_intrinsic(&mut self, options: &[Intrinsic]) -> Option<Intrinsic> {
        let allowed = options.iter().copied().filter(|option| self.theme.has(option.feature()));
        let allowed: SmallVec<[Intrinsic; 32]> = allowed.collect();
        (!allowed.is_empty()).then(|| self.choices.pick(&allowed))
    }

    pub(super) fn int_intrinsic(&mut self) -> Option<Value> {
        let has_vectors = self.theme.has(Feature::VectorIntrinsics);
        let has_reductions = self.theme.has(Feature::Reductions);
        let fits = |ty: Type| ty.is_int() && (ty.is_scalar() || has_vectors || has_reductions);
        let source = self.source(fits)?;
        let mut ty = self.ty(source);
        if ty.is_vector() && has_reductions && (!has_vectors || self.choices.below(3) == 2) {
            let reduction = self.choices.pick(REDUCTIONS);
            return self.intrinsic(reduction, ty.element().into(), &[source]);
        }
        let intrinsic = self.choose_intrinsic(ON_INTEGERS)?;
        let mut flags = Flags::empty();
        let args = match intrinsic {
            Bswap if !width(ty).is_multiple_of(16) => return None,
            Bswap | BitReverse | Ctpop => smallvec![source],
            Ctlz | Cttz | Abs => {
                flags = self.choices.pick(&[flags, flags, Flags::EDGE_IS_POISON]);
                smallvec![source]
            }
            Fshl | Fshr => {
                let low = if self.choices.flip() { source } else { self.partner(source) };
                let amount =
                    if self.choices.flip() { self.shift_amount(ty) } else { self.operand(ty) };
                smallvec![source, low, amount]
            }
            SShlSat | UShlSat => smallvec![source, self.shift_amount(ty)],
            _ => self.two_operands(source),
        };
        if matches!(intrinsic, SCmp | UCmp) {
            let result = ty.with_element(self.some_type().element());
            ty = [result, ty].into_iter().find(|ty| is_wide_int(*ty) && self.theme.allows(*ty))?;
        }
        self.emit_with(ty, Op::Intrinsic { intrinsic, args }, flags)
    }

    fn two_operands(&mut self, source: Value) -> SmallVec<[Value; 4]> {
        let partner = self.partner(source);
        let (lhs, rhs) = self.ordered(source, partner);
        smallvec![lhs, rhs]
    }

    pub(super) fn float_intrinsic(&mut self) -> Option<Value> {
        let intrinsic = self.choose_intrinsic(ON_FLOATS)?;
        let source = self.source(Type::is_float)?;
        let ty = self.ty(source);
        let mut args = match intrinsic {
            CopySign | MinNum | MaxNum | Minimum | Maximum | Fma | FMulAdd => {
                self.two_operands(source)
            }
            _ => smallvec![source],
        };
        if matches!(intrinsic, Fma | FMulAdd) {
            args.push(self.partner(source));
        }
        self.intrinsic(intrinsic, ty, &args)
    }

    /// The pair that an overflow intrinsic gives for `source` and `partner`.
    pub fn overflow(&mut self, source: Value, partner: Value) -> Option<Value> {
        let intrinsic = self.choose_intrinsic(WITH_OVERFLOW)?;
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
