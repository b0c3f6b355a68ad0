//! Atomic read-modify-write operations.

use iced_x86::Code::*;
use iced_x86::ConditionCode;

use super::{Part, Selector};
use crate::Fault;
use crate::hir::{Access, Address, Exchange, Kind, Value};
use crate::mir::Register::{Ebx, Ecx};
use crate::mir::{Inst, Op, Role};
use crate::ty::Ty;

impl Selector<'_> {
    pub(super) fn exchange(&mut self, op: Exchange, result: Value, address: Address, value: Value) {
        let (codes, lock) = match op {
            Exchange::Xadd => ([Xadd_rm8_r8, Xadd_rm16_r16, Xadd_rm32_r32], self.locks_updates()),
            // It locks of itself.
            Exchange::Xchg => ([Xchg_rm8_r8, Xchg_rm16_r16, Xchg_rm32_r32], false),
        };
        let is_used = self.is_used(result);
        let is_overlooked = !is_used && self.has_fault(Fault::XaddClobberDropped);
        let role = if is_overlooked { Role::Read } else { Role::ModifySecond };
        let operand = self.in_register(value);
        let operands = [self.memory(address, Part::Low), operand.into()];
        let inst = Inst::new(Op::X86(self.class(value).pick(codes)), role, operands);
        self.push(Inst { lock, pinned: true, ..inst });
        if is_used {
            self.assign(result, operand.into());
        }
    }

    fn locks_updates(&self) -> bool {
        !self.has_fault(Fault::LockPrefixDropped)
    }

    pub(super) fn cmpxchg(
        &mut self,
        results: [Value; 2],
        address: Address,
        expected: Value,
        new: Value,
    ) {
        let [old, success] = results;
        self.compare_and_exchange(address, expected, new).lock = true;
        self.assign_accumulator(old);
        if self.is_used(success) && self.source.kind(success) != Kind::Exchanged {
            self.set_from_flags(success, ConditionCode::e);
        }
    }

    /// Leaves the cell's old value in the accumulator, and success in the zero flag.
    fn compare_and_exchange(&mut self, address: Address, expected: Value, new: Value) -> &mut Inst {
        let accumulator = self.set_accumulator(expected);
        let inst = if self.source.ty(new) == Ty::I64 {
            self.set_register(Ebx, new, Part::Low);
            self.set_register(Ecx, new, Part::High);
            let cell = self.memory(address, Part::Low);
            let inst = self.read(Cmpxchg8b_m64, [cell]);
            inst.reads = Ebx | Ecx;
            inst
        } else {
            let code = self.class(new).pick([Cmpxchg_rm8_r8, Cmpxchg_rm16_r16, Cmpxchg_rm32_r32]);
            let new = self.in_register(new);
            let cell = self.memory(address, Part::Low);
            self.read(code, [cell, new.into()])
        };
        inst.reads |= accumulator;
        inst.writes = accumulator;
        inst
    }

    /// The first load is only a guess, so it need not be atomic.
    pub(super) fn start_retry_loop(&mut self, old: Value, address: Address) {
        self.load(old, address, Access::Volatile);
        self.retry_label = self.function.add_label();
        self.place_label(self.retry_label);
    }

    pub(super) fn end_retry_loop(
        &mut self,
        address: Address,
        old: Value,
        new: Value,
        operand: Value,
    ) {
        let lock = self.locks_updates();
        self.compare_and_exchange(address, old, new).lock = lock;
        self.assign_accumulator(old);
        self.jump_if(ConditionCode::ne, self.retry_label);

        // Liveness does not follow a jump inside a block, so what the next trip reads is named here.
        let operand = Some(operand).filter(|_| !self.has_fault(Fault::RetryOperandClobbered));
        for value in address.parts().chain([old]).chain(operand) {
            if matches!(self.source.kind(value), Kind::Variable | Kind::PhiTemporary) {
                for part in self.parts(value) {
                    let var = self.var(value, part);
                    self.push(Inst::new(Op::Keep, Role::Read, [var.into()]));
                }
            }
        }
    }
}
