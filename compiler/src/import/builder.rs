//! Appending values and instructions, as they are.

use phidiff_ir::BinaryOp;

use super::Importer;
use crate::hir::{Args, Inst, Kind, Op, UnaryOp, Value};
use crate::ty::Ty;

impl Importer<'_> {
    pub(super) fn ty(&self, value: Value) -> Ty {
        self.function.ty(value)
    }

    pub(super) fn variable(&mut self, ty: Ty) -> Value {
        self.function.add_value(ty, Kind::Variable)
    }

    pub(super) fn undef(&mut self, ty: Ty) -> Value {
        self.function.add_value(ty, Kind::Undef)
    }

    /// The low bits of `bits` in every lane.
    pub(super) fn number(&mut self, ty: Ty, bits: u64) -> Value {
        let bits = bits & (u64::MAX >> (64 - ty.bits()));
        let kind = match ty {
            _ if ty.is_mask() => Kind::Vector(ty.splat(bits.wrapping_neg()).to_le_bytes()),
            _ if ty.is_vector() => Kind::Vector(ty.splat(bits).to_le_bytes()),
            _ => Kind::Bits(bits),
        };
        self.function.add_value(ty, kind)
    }

    pub(super) fn emit(&mut self, ty: Ty, op: Op) -> Value {
        let result = self.variable(ty);
        self.function.insts.push(Inst { result: Some(result), op });
        result
    }

    pub(super) fn effect(&mut self, op: Op) {
        self.function.insts.push(Inst { result: None, op });
    }

    pub(super) fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        self.emit(self.ty(value), Op::Unary(op, value))
    }

    pub(super) fn with_number(&mut self, op: BinaryOp, lhs: Value, bits: u64) -> Value {
        let rhs = self.number(self.ty(lhs), bits);
        self.binary(op, lhs, rhs)
    }

    pub(super) fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(self.ty(if_true), Op::Select { condition, if_true, if_false })
    }

    pub(super) fn call_op(&mut self, callee: Value, args: &[Value]) -> Op {
        let start = self.function.args.len() as u32;
        self.function.args.extend_from_slice(args);
        Op::Call { callee, args: Args { start, end: self.function.args.len() as u32 } }
    }

    pub(super) fn helper_op(&mut self, name: &'static str, args: &[Value]) -> Op {
        let callee = self.function.add_value(Ty::I32, Kind::Symbol(self.symbols.helper(name), 0));
        self.call_op(callee, args)
    }

    pub(super) fn helper(&mut self, ty: Ty, name: &'static str, args: &[Value]) -> Value {
        let call = self.helper_op(name, args);
        self.emit(ty, call)
    }
}
