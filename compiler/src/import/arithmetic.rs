//! Binary operations and compares.

use phidiff_ir::{BinaryOp, FloatPredicate, IntPredicate};

use super::Importer;
use crate::hir::{Compare, Kind, Op, Predicate, Value};
use crate::ty::Ty;

impl Importer<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let ty = self.ty(lhs);
        if ty.element() == Ty::I1 {
            return self.boolean_binary(op, lhs, rhs);
        }
        if ty.is_vector() && !self.has_vector_instruction(op, rhs) {
            return self.map_lanes([lhs, rhs], |this, [lhs, rhs]| this.binary(op, lhs, rhs));
        }
        let helper = match (op, ty) {
            (BinaryOp::SDiv, Ty::I64) => "__divdi3",
            (BinaryOp::UDiv, Ty::I64) => "__udivdi3",
            (BinaryOp::SRem, Ty::I64) => "__moddi3",
            (BinaryOp::URem, Ty::I64) => "__umoddi3",
            (BinaryOp::FRem, Ty::F32) => "fmodf",
            (BinaryOp::FRem, _) => "fmod",
            _ => return self.emit(ty, Op::Binary(op, lhs, rhs)),
        };
        self.helper(ty, helper, &[lhs, rhs])
    }

    /// On one bit, the only defined divisor is 1 and the only defined shift is by 0.
    fn boolean_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let ty = self.ty(lhs);
        match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor => {
                self.emit(ty, Op::Binary(BinaryOp::Xor, lhs, rhs))
            }
            BinaryOp::Mul | BinaryOp::And => self.emit(ty, Op::Binary(BinaryOp::And, lhs, rhs)),
            BinaryOp::Or => self.emit(ty, Op::Binary(op, lhs, rhs)),
            BinaryOp::URem | BinaryOp::SRem => self.number(ty, 0),
            _ => lhs,
        }
    }

    /// SSE cannot divide integers, and shifts only lanes of 16 bits or more, all by one amount.
    fn has_vector_instruction(&self, op: BinaryOp, rhs: Value) -> bool {
        if !op.is_shift() {
            return !op.is_division() && op != BinaryOp::FRem;
        }
        let (ty, Kind::Vector(bytes)) = (self.ty(rhs), self.function.kind(rhs)) else {
            return false;
        };
        ty != Ty::V16I8 && u128::from_le_bytes(bytes) == ty.splat(bytes[0].into())
    }

    pub(super) fn icmp(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        use IntPredicate::*;
        // A true `i1` is held as 1 but means -1, which turns the signed order round.
        let predicate = match (self.ty(lhs), predicate) {
            (Ty::I1, Sgt) => Ult,
            (Ty::I1, Sge) => Ule,
            (Ty::I1, Slt) => Ugt,
            (Ty::I1, Sle) => Uge,
            _ => predicate,
        };
        self.compare(Predicate::Int(predicate), lhs, rhs)
    }

    pub(super) fn fcmp(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Value {
        match predicate {
            FloatPredicate::False => self.number(self.ty(lhs).boolean(), 0),
            FloatPredicate::True => self.number(self.ty(lhs).boolean(), 1),
            _ => self.compare(Predicate::Float(predicate), lhs, rhs),
        }
    }

    fn compare(&mut self, predicate: Predicate, lhs: Value, rhs: Value) -> Value {
        self.emit(self.ty(lhs).boolean(), Op::Compare(Compare { predicate, lhs, rhs }))
    }

    /// `lhs` if it stands in that relation to `rhs`, else `rhs`: a minimum or a maximum.
    pub(super) fn choose(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        let holds = self.icmp(predicate, lhs, rhs);
        self.select(holds, lhs, rhs)
    }
}
