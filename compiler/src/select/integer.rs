//! Arithmetic on integers of up to 32 bits.

use iced_x86::Code::*;
use phidiff_ir::BinaryOp;

use super::opcodes::{XOR, alu_pair, shift_by_cl, shift_by_constant};
use super::{Part, Selector};
use crate::Fault;
use crate::hir::{UnaryOp, Value};
use crate::mir::Register::{Eax, Ecx, Edx};
use crate::mir::{Class, Inst, Op, Operand, Role, Var};
use crate::ty::Ty;

impl Selector<'_> {
    pub(super) fn integer_binary(&mut self, op: BinaryOp, result: Value, lhs: Value, rhs: Value) {
        let target = match op {
            _ if op.is_division() => return self.divide(op, result, lhs, rhs),
            _ if op.is_shift() => self.shift(op, lhs, rhs),
            BinaryOp::Mul => self.multiply([(lhs, Part::Low), (rhs, Part::Low)]),
            _ => {
                let target = self.in_register(lhs);
                self.combine(alu_pair(op)[0], target, rhs, Part::Low);
                target
            }
        };
        self.assign(result, target.into());
    }

    fn shift(&mut self, op: BinaryOp, value: Value, amount: Value) -> Var {
        let (class, target) = (self.class(value), self.in_register(value));
        if let Some(amount) = self.source.bits(amount) {
            self.modify(
                class.pick(shift_by_constant(op)),
                target,
                [Operand::Imm(amount as i32 & 31)],
            );
        } else {
            self.set_register(Ecx, amount, Part::Low);
            self.modify(class.pick(shift_by_cl(op)), target, [Ecx.into()]);
        }
        target
    }

    /// The low word of a product. Narrow integers multiply as words too.
    pub(super) fn multiply(&mut self, [lhs, rhs]: [(Value, Part); 2]) -> Var {
        let mut word = |(value, part)| match self.part(value, part) {
            narrow @ Operand::Memory(_) if self.class(value) != Class::Word => {
                self.temporary_from(self.class(value), narrow).into()
            }
            operand => operand,
        };
        let (mut lhs, rhs) = (word(lhs), word(rhs));
        if !rhs.is_immediate() || lhs.is_immediate() {
            let target = self.temporary_from(Class::Word, lhs);
            if !rhs.is_immediate() {
                self.modify(Imul_r32_rm32, target, [rhs]);
                return target;
            }
            lhs = target.into();
        }
        self.compute(Class::Word, Imul_r32_rm32_imm32, [lhs, rhs])
    }

    fn divide(&mut self, op: BinaryOp, result: Value, dividend: Value, divisor: Value) {
        let class = self.class(result);
        let (extend, divide) = if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) {
            let as_word = self.has_fault(Fault::NarrowSdivExtension);
            let extend = if as_word { Cdq } else { class.pick([Cbw, Cwd, Cdq]) };
            (extend, class.pick([Idiv_rm8, Idiv_rm16, Idiv_rm32]))
        } else {
            let extend = class.pick([Movzx_r32_rm8, Xor_r32_rm32, Xor_r32_rm32]);
            (extend, class.pick([Div_rm8, Div_rm16, Div_rm32]))
        };
        let is_remainder = matches!(op, BinaryOp::SRem | BinaryOp::URem);
        let output = if is_remainder && class != Class::Byte { Edx } else { Eax };
        let writes = if self.has_fault(Fault::DivSecondOutput) { output.into() } else { Eax | Edx };

        self.set_register(Eax, dividend, Part::Low);
        let divisor = self.in_register_or_memory(divisor);
        let inst = Inst::new(Op::Divide { extend, divide }, Role::Read, [divisor]);
        self.push(Inst { reads: Eax.into(), writes, ..inst });
        if is_remainder && class == Class::Byte {
            // It is in `ah`.
            self.modify(Shr_rm32_imm8, Eax.into(), [Operand::Imm(8)]);
        }
        self.assign(result, output.into());
    }

    pub(super) fn swap_bytes(&mut self, result: Value, value: Value) {
        let ty = self.source.ty(value);
        for part in self.parts(value) {
            let target = self.part_in_register(value, part);
            match ty {
                Ty::I16 => self.modify(Rol_rm16_imm8, target, [Operand::Imm(8)]),
                _ => self.modify(Bswap_r32, target, []),
            };
            let other = if ty == Ty::I64 && part == Part::Low { Part::High } else { Part::Low };
            self.assign_part(result, other, target.into());
        }
    }

    /// A bit scan of zero sets the zero flag and gives nothing, so a move supplies that case.
    pub(super) fn count_zeros(&mut self, op: UnaryOp, result: Value, value: Value) {
        let (scan, if_zero) =
            if op == UnaryOp::Ctlz { (Bsr_r32_rm32, 63) } else { (Bsf_r32_rm32, 32) };
        let source = self.in_register_or_memory(value);
        let count = self.compute(Class::Word, scan, [source]);
        let if_zero = self.temporary_from(Class::Word, Operand::Imm(if_zero));
        self.modify(Cmove_r32_rm32, count, [if_zero.into()]);
        if op == UnaryOp::Ctlz {
            self.alu(&XOR, Class::Word, count.into(), Operand::Imm(31));
        }
        self.assign(result, count.into());
    }
}
