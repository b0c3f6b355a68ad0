//! Atomic operations. x86 orders everything but a store before a later load.

use phidiff_ir::{self as ir, BinaryOp, IntPredicate, Ordering, RmwOp};

use super::{Importer, Result};
use crate::hir::{Address, Exchange, Inst, Op, Value};
use crate::ty::Ty;

impl Importer<'_> {
    pub(super) fn fence(&mut self, ordering: Ordering) {
        if ordering == Ordering::SeqCst {
            self.effect(Op::Fence);
        }
    }

    /// Gives the old value. The flag is the next value.
    pub(super) fn cmpxchg(
        &mut self,
        ptr: ir::Value,
        expected: ir::Value,
        new: ir::Value,
    ) -> Result<Value> {
        let address = Address::at(self.value(ptr)?, 0);
        let (expected, new) = (self.value(expected)?, self.value(new)?);
        let (old, success) = (self.variable(self.ty(new)), self.variable(Ty::I1));
        let op = Op::CmpXchg { address, expected, new, success };
        self.function.insts.push(Inst { result: Some(old), op });
        Ok(old)
    }

    pub(super) fn atomic_rmw(&mut self, op: RmwOp, ptr: Value, value: Value) -> Result<Value> {
        let (ty, address) = (self.ty(value), Address::at(ptr, 0));
        if !ty.is_scalar_int() {
            return Err("`atomicrmw` on floating point".into());
        }
        let (op, value) = match op {
            _ if ty == Ty::I64 => return Ok(self.retry_loop(op, address, value)),
            RmwOp::Xchg => (Exchange::Xchg, value),
            RmwOp::Add => (Exchange::Xadd, value),
            RmwOp::Sub => {
                let zero = self.number(ty, 0);
                (Exchange::Xadd, self.binary(BinaryOp::Sub, zero, value))
            }
            _ => return Ok(self.retry_loop(op, address, value)),
        };
        Ok(self.emit(ty, Op::Exchange { op, address, value }))
    }

    fn retry_loop(&mut self, op: RmwOp, address: Address, operand: Value) -> Value {
        let old = self.emit(self.ty(operand), Op::RetryStart(address));
        let new = self.updated(op, old, operand);
        self.effect(Op::RetryEnd { address, old, new, operand });
        old
    }

    /// What the cell should hold next. The operand goes first where it may, since the first is
    /// overwritten, and `old` is needed again.
    fn updated(&mut self, op: RmwOp, old: Value, operand: Value) -> Value {
        let ty = self.ty(old);
        match op {
            RmwOp::Xchg => operand,
            RmwOp::Add => self.binary(BinaryOp::Add, operand, old),
            RmwOp::Sub => self.binary(BinaryOp::Sub, old, operand),
            RmwOp::And => self.binary(BinaryOp::And, operand, old),
            RmwOp::Or => self.binary(BinaryOp::Or, operand, old),
            RmwOp::Xor => self.binary(BinaryOp::Xor, operand, old),
            RmwOp::Nand => {
                let both = self.binary(BinaryOp::And, operand, old);
                self.with_number(BinaryOp::Xor, both, u64::MAX)
            }
            RmwOp::Max => self.choose(IntPredicate::Sgt, old, operand),
            RmwOp::Min => self.choose(IntPredicate::Slt, old, operand),
            RmwOp::UMax => self.choose(IntPredicate::Ugt, old, operand),
            RmwOp::UMin => self.choose(IntPredicate::Ult, old, operand),
            RmwOp::UIncWrap => {
                let (next, zero) = (self.with_number(BinaryOp::Add, old, 1), self.number(ty, 0));
                let wraps = self.icmp(IntPredicate::Uge, old, operand);
                self.select(wraps, zero, next)
            }
            RmwOp::UDecWrap => {
                // Zero less one is the largest value, so it wraps too.
                let previous = self.with_number(BinaryOp::Sub, old, 1);
                self.choose(IntPredicate::Ult, previous, operand)
            }
            RmwOp::USubCond | RmwOp::USubSat => {
                let rest = self.binary(BinaryOp::Sub, old, operand);
                let otherwise = if op == RmwOp::USubCond { old } else { self.number(ty, 0) };
                let fits = self.icmp(IntPredicate::Uge, old, operand);
                self.select(fits, rest, otherwise)
            }
        }
    }
}
