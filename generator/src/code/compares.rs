//! Compares, selects and `freeze`.

use phidiff_ir::{CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Scalar, Type, Value};
use strum::VariantArray;

use super::FAST_FLAGS;
use crate::builder::Builder;
use crate::facts::is_wide_int;

impl Builder<'_> {
    /// Compares two numbers or addresses with any predicate.
    pub fn compare(&mut self, lhs: Value, rhs: Value, flags: Flags) -> Option<Value> {
        let ty = self.ty(lhs);
        let op = if ty.is_float() {
            Op::FCmp { predicate: self.choices.pick(FloatPredicate::VARIANTS), lhs, rhs }
        } else {
            Op::ICmp { predicate: self.choices.pick(IntPredicate::VARIANTS), lhs, rhs }
        };
        self.emit_with(ty.with_element(Scalar::I1), op, flags)
    }

    /// Compares `source` with another operand. The result is known if `is_known` and `source` is.
    pub fn compare_with_partner(&mut self, source: Value, is_known: bool) -> Option<Value> {
        let ty = self.ty(source);
        self.facts_mut(source).is_used = true;
        let (partner, flags) = match is_known {
            true => (self.known(ty), Flags::empty()),
            false if ty.is_float() => (self.partner(source), self.poison_flags(&FAST_FLAGS)),
            false => (self.partner(source), self.poison_flags(&[Flags::SAMESIGN])),
        };
        let (lhs, rhs) = self.ordered(source, partner);
        self.compare(lhs, rhs, flags)
    }

    /// A new, known `i1` or mask of this type.
    pub fn compare_giving(&mut self, ty: Type) -> Option<Value> {
        let fits = |other: Type| other != ty && other.with_element(Scalar::I1) == ty;
        let source = self.source_if(true, fits).or_else(|| {
            let element = Scalar::Int((128 / ty.lanes()).next_power_of_two().clamp(8, 32) as u16);
            self.load_number(ty.with_element(element))
        })?;
        self.compare_with_partner(source, true)
    }

    pub(super) fn compare_and_use(&mut self) -> Option<Value> {
        let source = self.source(|_| true)?;
        let truth = self.compare_with_partner(source, false)?;
        let ty = self.ty(source);
        if self.choices.flip() || !is_wide_int(ty) {
            return Some(truth);
        }
        let op = self.choices.pick(&[CastOp::ZExt, CastOp::SExt]);
        self.cast(op, truth, ty)
    }

    pub(super) fn selection(&mut self) -> Option<Value> {
        let source = self.source(|_| true)?;
        let ty = self.ty(source);
        let (first, second) = match self.choices.below(6) {
            0 => (self.constant(ty), self.constant(ty)),
            _ => (source, self.partner(source)),
        };
        let condition = match self.choices.below(4) {
            // A minimum, a maximum, or something nearly like one.
            0 if first == source => self.compare(first, second, Flags::empty())?,
            1 if ty.is_vector() => self.operand(ty.with_element(Scalar::I1)),
            2 if ty.is_vector() => self.compare_giving(ty.with_element(Scalar::I1))?,
            _ => self.condition(),
        };
        let (if_true, if_false) = self.choices.either_order(first, second);
        self.select(condition, if_true, if_false)
    }

    pub(super) fn freeze(&mut self) -> Option<Value> {
        let source = self.source_if(false, |_| true)?;
        self.emit(self.ty(source), Op::Freeze(source))
    }

    /// Tells the compiler something true, or what to expect.
    pub(super) fn assumption(&mut self) -> Option<()> {
        if self.choices.flip() {
            let truth = self.certainty(true);
            return self.effect(Intrinsic::Assume, &[truth], Flags::empty());
        }
        let value = self.source_if(true, |ty| ty.is_scalar() && ty.is_int())?;
        let expected = self.constant(self.ty(value));
        self.intrinsic(Intrinsic::Expect, self.ty(value), &[value, expected]).map(drop)
    }

    /// A compare whose outcome is always `truth`.
    pub fn certainty(&mut self, truth: bool) -> Value {
        let most = self.choices.pick(&[1, 3, 7, 15, 63]);
        let index = self.index(most);
        let limit = self.int(self.ty(index), most);
        let predicates = match truth {
            true => [IntPredicate::Ule, IntPredicate::Sle],
            false => [IntPredicate::Ugt, IntPredicate::Sgt],
        };
        let predicate = self.choices.pick(&predicates);
        self.test(predicate, index, limit)
    }
}
