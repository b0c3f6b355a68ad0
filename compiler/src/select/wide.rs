//! Arithmetic on `i64`, as two halves.

use iced_x86::Code::*;
use iced_x86::ConditionCode;
use phidiff_ir::BinaryOp;

use super::Part::{High, Low};
use super::Selector;
use super::opcodes::{ADD, alu_pair, shift_by_cl, shift_by_constant};
use crate::Fault;
use crate::hir::Value;
use crate::mir::Class::Word;
use crate::mir::Register::{Eax, Ecx, Edx};
use crate::mir::{Operand, Role, Var};

impl Selector<'_> {
    pub(super) fn wide_binary(&mut self, op: BinaryOp, result: Value, lhs: Value, rhs: Value) {
        match op {
            BinaryOp::Mul => self.wide_multiply(result, lhs, rhs),
            _ if op.is_shift() => self.wide_shift(op, result, lhs, rhs),
            _ => {
                let carries = matches!(op, BinaryOp::Add | BinaryOp::Sub);
                for (part, alu) in [Low, High].into_iter().zip(alu_pair(op)) {
                    let target = self.part_in_register(lhs, part);
                    self.combine(alu, target, rhs, part).pinned = carries && part == Low;
                    self.assign_part(result, part, target.into());
                }
            }
        }
    }

    fn wide_multiply(&mut self, result: Value, lhs: Value, rhs: Value) {
        let high = self.multiply([(lhs, High), (rhs, Low)]);
        let cross = self.multiply([(lhs, Low), (rhs, High)]);
        self.alu(&ADD, Word, high.into(), cross.into());
        self.set_register(Eax, lhs, Low);
        let factor = self.part_in_register_or_memory(rhs, Low);
        let product = self.read(Mul_rm32, [factor]);
        (product.reads, product.writes) = (Eax.into(), Eax | Edx);
        self.alu(&ADD, Word, high.into(), Edx.into());
        self.assign_halves(result, Eax.into(), high.into());
    }

    /// Bits move from the `near` half into the `far` one.
    fn wide_shift(&mut self, op: BinaryOp, result: Value, value: Value, amount: Value) {
        let (near_part, far_part) = if op == BinaryOp::Shl { (Low, High) } else { (High, Low) };
        let near = self.part_in_register(value, near_part);
        let far = match self.source.bits(amount).map(|amount| amount as i32 & 63) {
            Some(amount @ 32..) => {
                let far = self.temporary_from(Word, near.into());
                if amount > 32 {
                    self.modify(Word.pick(shift_by_constant(op)), far, [Operand::Imm(amount - 32)]);
                }
                self.empty_half(op, near, Role::Write);
                far
            }
            Some(amount) => {
                let (far, amount) = (self.part_in_register(value, far_part), Operand::Imm(amount));
                let double =
                    if op == BinaryOp::Shl { Shld_rm32_r32_imm8 } else { Shrd_rm32_r32_imm8 };
                self.modify(double, far, [near.into(), amount]);
                self.modify(Word.pick(shift_by_constant(op)), near, [amount]);
                far
            }
            None => {
                let far = self.part_in_register(value, far_part);
                self.set_register(Ecx, amount, Low);
                self.shift_halves_by_cl(op, near, far);
                far
            }
        };
        self.assign_part(result, near_part, near.into());
        self.assign_part(result, far_part, far.into());
    }

    /// The machine shifts by the count's low five bits, and a branch does the rest.
    fn shift_halves_by_cl(&mut self, op: BinaryOp, near: Var, far: Var) {
        let double = if op == BinaryOp::Shl { Shld_rm32_r32_CL } else { Shrd_rm32_r32_CL };
        self.modify(double, far, [near.into(), Ecx.into()]);
        self.modify(Word.pick(shift_by_cl(op)), near, [Ecx.into()]);
        self.read(Test_rm8_imm8, [Ecx.into(), Operand::Imm(32)]);
        let role =
            if self.has_fault(Fault::Shift64RedefKills) { Role::Write } else { Role::Modify };
        self.unless(ConditionCode::e, |this| {
            this.overwrite(Word, far, near.into()).role = role;
            this.empty_half(op, near, Role::Modify);
        });
    }

    /// Fills a half whose bits have all been shifted out.
    fn empty_half(&mut self, op: BinaryOp, half: Var, role: Role) {
        if op == BinaryOp::AShr {
            self.modify(Sar_rm32_imm8, half, [Operand::Imm(31)]);
        } else {
            self.overwrite(Word, half, Operand::Imm(0)).role = role;
        }
    }
}
