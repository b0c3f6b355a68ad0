//! Intrinsics.

use phidiff_ir::{self as ir, BinaryOp, IntPredicate, Intrinsic};
use smallvec::SmallVec;

use super::{Importer, Result};
use crate::hir::{Op, UnaryOp, Value};
use crate::ty::Ty;

impl Importer<'_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[ir::Value],
    ) -> Result<Option<Value>> {
        let args: SmallVec<[Value; 4]> =
            args.iter().map(|arg| self.value(*arg)).collect::<Result<_>>()?;
        match (intrinsic, &args[..]) {
            (Intrinsic::Memcpy, &[a, b, c]) => self.copy_memory("memcpy", [a, b, c]),
            (Intrinsic::Memmove, &[a, b, c]) => self.copy_memory("memmove", [a, b, c]),
            (Intrinsic::Memset, &[a, b, c]) => self.fill_memory([a, b, c]),
            (Intrinsic::StackRestore, &[saved]) => self.effect(Op::StackRestore(saved)),
            (Intrinsic::Trap, _) => self.effect(Op::Trap),
            (Intrinsic::Assume | Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, _) => {}
            _ => return self.valued_intrinsic(intrinsic, &args).map(Some),
        }
        Ok(None)
    }

    fn valued_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Result<Value> {
        Ok(match (intrinsic, args) {
            (Intrinsic::StackSave, _) => self.emit(Ty::I32, Op::StackSave),
            (Intrinsic::Expect, &[value, _]) => value,
            (Intrinsic::Fabs, &[value]) => self.unary(UnaryOp::Fabs, value),
            (Intrinsic::Sqrt, &[value]) => self.unary(UnaryOp::Sqrt, value),
            (Intrinsic::Bswap, &[value]) => {
                self.map_lanes([value], |this, [lane]| this.unary(UnaryOp::Bswap, lane))
            }
            (Intrinsic::Ctpop, &[value]) => {
                self.map_lanes([value], |this, [lane]| this.ctpop(lane))
            }
            (Intrinsic::Ctlz, &[value]) => {
                self.map_lanes([value], |this, [lane]| this.count_zeros(UnaryOp::Ctlz, lane))
            }
            (Intrinsic::Cttz, &[value]) => {
                self.map_lanes([value], |this, [lane]| this.count_zeros(UnaryOp::Cttz, lane))
            }
            (Intrinsic::SMin, &[a, b]) => self.choose(IntPredicate::Slt, a, b),
            (Intrinsic::SMax, &[a, b]) => self.choose(IntPredicate::Sgt, a, b),
            (Intrinsic::UMin, &[a, b]) => self.choose(IntPredicate::Ult, a, b),
            (Intrinsic::UMax, &[a, b]) => self.choose(IntPredicate::Ugt, a, b),
            (Intrinsic::Abs, &[value]) => {
                let zero = self.number(self.ty(value), 0);
                let negated = self.binary(BinaryOp::Sub, zero, value);
                self.choose(IntPredicate::Sgt, value, negated)
            }
            (Intrinsic::Fshl | Intrinsic::Fshr, &[high, low, amount]) => {
                self.funnel_shift(intrinsic == Intrinsic::Fshl, [high, low], amount)
            }
            _ => return Err(format!("`llvm.{intrinsic}`")),
        })
    }

    fn ctpop(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let count = if ty == Ty::I64 {
            self.helper(Ty::I32, "__popcountdi2", &[value])
        } else {
            let word = self.resize(value, Ty::I32, false);
            self.helper(Ty::I32, "__popcountsi2", &[word])
        };
        self.resize(count, ty, false)
    }

    fn count_zeros(&mut self, op: UnaryOp, value: Value) -> Value {
        let ty = self.ty(value);
        let low = self.resize(value, Ty::I32, false);
        let count = match (ty, op) {
            (Ty::I32, _) => self.unary(op, low),
            (Ty::I64, _) => {
                let high = self.with_number(BinaryOp::LShr, value, 32);
                let high = self.resize(high, Ty::I32, false);
                let (first, second) = if op == UnaryOp::Ctlz { (high, low) } else { (low, high) };
                let (near, far) = (self.unary(op, first), self.unary(op, second));
                let (far, zero) =
                    (self.with_number(BinaryOp::Add, far, 32), self.number(Ty::I32, 0));
                let is_empty = self.icmp(IntPredicate::Eq, first, zero);
                self.select(is_empty, far, near)
            }
            (_, UnaryOp::Ctlz) => {
                let count = self.unary(op, low);
                self.with_number(BinaryOp::Sub, count, (32 - ty.bits()).into())
            }
            _ => {
                let bounded = self.with_number(BinaryOp::Or, low, 1 << ty.bits());
                self.unary(op, bounded)
            }
        };
        self.resize(count, ty, false)
    }

    /// The half that gives way is shifted in two steps, as one might be by the whole width.
    fn funnel_shift(&mut self, left: bool, [high, low]: [Value; 2], amount: Value) -> Value {
        let last = u64::from(self.ty(high).bits() - 1);
        let [(op, kept), (other_op, yielding)] = match left {
            true => [(BinaryOp::Shl, high), (BinaryOp::LShr, low)],
            false => [(BinaryOp::LShr, low), (BinaryOp::Shl, high)],
        };
        if last == 0 {
            return kept;
        }
        let amount = self.with_number(BinaryOp::And, amount, last);
        let rest = self.with_number(BinaryOp::Xor, amount, last);
        let kept = self.binary(op, kept, amount);
        let yielding = self.with_number(other_op, yielding, 1);
        let yielding = self.binary(other_op, yielding, rest);
        self.binary(BinaryOp::Or, kept, yielding)
    }
}
