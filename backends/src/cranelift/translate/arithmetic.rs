//! Binary operations, comparisons and `select`.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use phidiff_ir::{BinaryOp, Constant, FloatPredicate, IntPredicate, Lane, Target, Type, Value};

use super::{ClifTranslator, clif_type};

impl ClifTranslator<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Type, lhs: Value, rhs: Value) -> clif::Value {
        let a = self.value(lhs);
        // Cranelift shifts all lanes by one scalar.
        if op.is_shift()
            && ty.is_vector()
            && let Some(Lane::Bits(amount)) = self.body.as_constant(rhs).and_then(Constant::uniform)
        {
            let amount = self.number(types::I32, amount);
            return self.operate(op, a, amount);
        }
        let b = self.value(rhs);
        let lacks_multiply = self.target == Target::X86_64 && clif_type(ty) == types::I8X16;
        if ty.is_vector()
            && (op.is_shift() || op.is_division() || op == BinaryOp::Mul && lacks_multiply)
        {
            return self
                .map_lanes(ty, &[a, b], ty, |this, lanes| this.operate(op, lanes[0], lanes[1]));
        }
        self.operate(op, a, b)
    }

    pub(super) fn operate(&mut self, op: BinaryOp, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.ins();
        match op {
            BinaryOp::Add => ins.iadd(a, b),
            BinaryOp::Sub => ins.isub(a, b),
            BinaryOp::Mul => ins.imul(a, b),
            BinaryOp::UDiv => ins.udiv(a, b),
            BinaryOp::SDiv => ins.sdiv(a, b),
            BinaryOp::URem => ins.urem(a, b),
            BinaryOp::SRem => ins.srem(a, b),
            BinaryOp::Shl => ins.ishl(a, b),
            BinaryOp::LShr => ins.ushr(a, b),
            BinaryOp::AShr => ins.sshr(a, b),
            BinaryOp::And => ins.band(a, b),
            BinaryOp::Or => ins.bor(a, b),
            BinaryOp::Xor => ins.bxor(a, b),
            BinaryOp::FAdd => ins.fadd(a, b),
            BinaryOp::FSub => ins.fsub(a, b),
            BinaryOp::FMul => ins.fmul(a, b),
            BinaryOp::FDiv => ins.fdiv(a, b),
            BinaryOp::FRem => unreachable!("the features rule out frem"),
        }
    }

    pub(super) fn compare_ints(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> clif::Value {
        let condition = match predicate {
            IntPredicate::Eq => IntCC::Equal,
            IntPredicate::Ne => IntCC::NotEqual,
            IntPredicate::Ugt => IntCC::UnsignedGreaterThan,
            IntPredicate::Uge => IntCC::UnsignedGreaterThanOrEqual,
            IntPredicate::Ult => IntCC::UnsignedLessThan,
            IntPredicate::Ule => IntCC::UnsignedLessThanOrEqual,
            IntPredicate::Sgt => IntCC::SignedGreaterThan,
            IntPredicate::Sge => IntCC::SignedGreaterThanOrEqual,
            IntPredicate::Slt => IntCC::SignedLessThan,
            IntPredicate::Sle => IntCC::SignedLessThanOrEqual,
        };
        let [mut a, mut b] = [lhs, rhs].map(|operand| self.value(operand));
        // A true `i1` is -1 when signed.
        if self.body.ty(lhs) == Type::I1 && condition != condition.unsigned() {
            [a, b] = [a, b].map(|bit| self.ins().ineg(bit));
        }
        self.ins().icmp(condition, a, b)
    }

    pub(super) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        ty: Type,
        lhs: Value,
        rhs: Value,
    ) -> clif::Value {
        let condition = match predicate {
            FloatPredicate::False => return self.constant(&Constant::zero(ty)),
            FloatPredicate::True => return self.constant(&Constant::int(ty, 1)),
            FloatPredicate::Oeq => FloatCC::Equal,
            FloatPredicate::Ogt => FloatCC::GreaterThan,
            FloatPredicate::Oge => FloatCC::GreaterThanOrEqual,
            FloatPredicate::Olt => FloatCC::LessThan,
            FloatPredicate::Ole => FloatCC::LessThanOrEqual,
            FloatPredicate::One => FloatCC::OrderedNotEqual,
            FloatPredicate::Ord => FloatCC::Ordered,
            FloatPredicate::Uno => FloatCC::Unordered,
            FloatPredicate::Ueq => FloatCC::UnorderedOrEqual,
            FloatPredicate::Ugt => FloatCC::UnorderedOrGreaterThan,
            FloatPredicate::Uge => FloatCC::UnorderedOrGreaterThanOrEqual,
            FloatPredicate::Ult => FloatCC::UnorderedOrLessThan,
            FloatPredicate::Ule => FloatCC::UnorderedOrLessThanOrEqual,
            FloatPredicate::Une => FloatCC::NotEqual,
        };
        let [a, b] = [lhs, rhs].map(|operand| self.value(operand));
        // The aarch64 back end lacks the conditions below, and x86 the first two on vectors.
        let is_compound = matches!(predicate, FloatPredicate::One | FloatPredicate::Ueq);
        if self.target != Target::Aarch64 && !(is_compound && ty.is_vector()) {
            return self.ins().fcmp(condition, a, b);
        }
        let (first, second) = match condition {
            FloatCC::OrderedNotEqual => (FloatCC::LessThan, FloatCC::GreaterThan),
            FloatCC::UnorderedOrEqual => (FloatCC::Unordered, FloatCC::Equal),
            FloatCC::UnorderedOrLessThan => (FloatCC::Unordered, FloatCC::LessThan),
            FloatCC::UnorderedOrLessThanOrEqual => (FloatCC::Unordered, FloatCC::LessThanOrEqual),
            FloatCC::UnorderedOrGreaterThan => (FloatCC::Unordered, FloatCC::GreaterThan),
            FloatCC::UnorderedOrGreaterThanOrEqual => {
                (FloatCC::Unordered, FloatCC::GreaterThanOrEqual)
            }
            _ => return self.ins().fcmp(condition, a, b),
        };
        let [first, second] = [first, second].map(|part| self.ins().fcmp(part, a, b));
        self.ins().bor(first, second)
    }

    pub(super) fn select(
        &mut self,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> clif::Value {
        let [test, a, b] = [condition, if_true, if_false].map(|operand| self.value(operand));
        if self.body.ty(condition).is_scalar() {
            return self.ins().select(test, a, b);
        }
        let mask = self.reinterpret(test, clif_type(self.body.ty(if_true)));
        self.ins().bitselect(mask, a, b)
    }
}
