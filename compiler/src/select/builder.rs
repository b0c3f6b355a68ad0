//! Appending machine instructions.

use iced_x86::{Code, ConditionCode};

use super::opcodes::Alu;
use super::{Part, Selector};
use crate::hir::Value;
use crate::mir::{Class, Inst, Need, Op, Operand, Register, Role, Var};

impl Selector<'_> {
    #[inline]
    pub(super) fn push(&mut self, inst: Inst) -> &mut Inst {
        self.function.insts.push_mut(inst)
    }

    pub(super) fn temporary(&mut self, class: Class) -> Var {
        self.function.add_var(class, Need::Temporary)
    }

    pub(super) fn temporary_from(&mut self, class: Class, source: Operand) -> Var {
        let temporary = self.temporary(class);
        self.push(Inst::copy(class, temporary.into(), source));
        temporary
    }

    /// An instruction that writes none of the variables it names.
    pub(super) fn read<const N: usize>(&mut self, code: Code, operands: [Operand; N]) -> &mut Inst {
        self.push(Inst::new(Op::X86(code), Role::Read, operands))
    }

    /// An instruction that updates `target` from its other operands.
    pub(super) fn modify<const N: usize>(
        &mut self,
        code: Code,
        target: Var,
        sources: [Operand; N],
    ) -> &mut Inst {
        let mut inst = Inst::new(Op::X86(code), Role::Modify, [target.into()]);
        inst.operands[1..=N].copy_from_slice(&sources);
        self.push(inst)
    }

    /// An instruction that computes a new temporary from its other operands.
    pub(super) fn compute<const N: usize>(
        &mut self,
        class: Class,
        code: Code,
        sources: [Operand; N],
    ) -> Var {
        let target = self.temporary(class);
        self.modify(code, target, sources).role = Role::Write;
        target
    }

    /// `target op= source`, in whichever form fits. The target is a register or memory.
    pub(super) fn alu(
        &mut self,
        alu: &Alu,
        class: Class,
        target: Operand,
        source: Operand,
    ) -> &mut Inst {
        let (code, source) = match source {
            Operand::Imm(-128..=127) if class == Class::Word => (alu.with_short_immediate, source),
            _ if source.is_immediate() => (class.pick(alu.with_immediate), source),
            _ if self.is_register(target) => (class.pick(alu.into_register), source),
            _ => (class.pick(alu.into_memory), self.beside_memory(class, source)),
        };
        self.push(Inst::new(Op::X86(code), alu.role, [target, source]))
    }

    /// `target op= part of value`.
    pub(super) fn combine(
        &mut self,
        alu: &Alu,
        target: Var,
        value: Value,
        part: Part,
    ) -> &mut Inst {
        let source = self.part(value, part);
        self.alu(alu, self.class(value), target.into(), source)
    }

    pub(super) fn assign_part(&mut self, result: Value, part: Part, source: Operand) {
        let class = self.class(result);
        let source = self.beside_memory(class, source);
        let var = self.var(result, part);
        self.push(Inst::copy(class, var.into(), source));
    }

    pub(super) fn assign(&mut self, result: Value, source: Operand) {
        self.assign_part(result, Part::Low, source);
    }

    pub(super) fn assign_halves(&mut self, result: Value, low: Operand, high: Operand) {
        self.assign_part(result, Part::Low, low);
        self.assign_part(result, Part::High, high);
    }

    pub(super) fn set_register(
        &mut self,
        register: Register,
        value: Value,
        part: Part,
    ) -> &mut Inst {
        let source = self.copy_source(value, part);
        self.push(Inst::copy(self.class(value), register.into(), source))
    }

    /// A copy that a jump may skip, so that the earlier value lives on.
    pub(super) fn overwrite(&mut self, class: Class, target: Var, source: Operand) -> &mut Inst {
        self.push(Inst { role: Role::Modify, ..Inst::copy(class, target.into(), source) })
    }

    pub(super) fn place_label(&mut self, label: Operand) {
        self.push(Inst::new(Op::Label, Role::Read, [label]));
    }

    pub(super) fn jump(&mut self, target: Operand) {
        self.push(Inst::jump(target));
    }

    pub(super) fn jump_if(&mut self, condition: ConditionCode, target: Operand) {
        self.push(Inst::new(Op::JumpIf(condition), Role::Read, [target]));
    }

    /// Emits `body` behind a jump that skips it if the condition holds.
    pub(super) fn unless(&mut self, condition: ConditionCode, body: impl FnOnce(&mut Self)) {
        let end = self.function.add_label();
        self.jump_if(condition, end);
        body(self);
        self.place_label(end);
    }
}
