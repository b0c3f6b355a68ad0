//! Loads, stores and allocas.

use phidiff_ir::BinaryOp;

use super::opcodes::{AND, SUB, alu_pair};
use super::{Part, Selector};
use crate::hir::{Access, Address, Value};
use crate::mir::Register::Esp;
use crate::mir::{Class, Inst, Operand};
use crate::ty::Ty;

impl Selector<'_> {
    pub(super) fn load(&mut self, result: Value, address: Address, access: Access) {
        let pinned = matches!(access, Access::Volatile | Access::Atomic);
        let load = |this: &mut Self, class, part| {
            let (source, target) = (this.memory(address, part), this.temporary(class));
            this.push(Inst { pinned, ..Inst::copy(class, target.into(), source) });
            target
        };
        if access == Access::Atomic && self.source.ty(result) == Ty::I64 {
            let whole = load(self, Class::Double, Part::Low);
            return self.assign_from_xmm(result, whole);
        }
        for part in self.parts(result) {
            let loaded = load(self, self.class(result), part);
            self.assign_part(result, part, loaded.into());
        }
    }

    pub(super) fn store(&mut self, address: Address, value: Value, atomic: bool) {
        if atomic && self.source.ty(value) == Ty::I64 {
            let (whole, target) = (self.joined(value), self.memory(address, Part::Low));
            self.push(Inst::copy(Class::Double, target, whole.into()));
            return;
        }
        for part in self.parts(value) {
            let source = self.storable(value, part);
            let target = self.memory(address, part);
            self.push(Inst::copy(self.class(value), target, source));
        }
    }

    pub(super) fn storable(&mut self, value: Value, part: Part) -> Operand {
        let source = self.copy_source(value, part);
        self.beside_memory(self.class(value), source)
    }

    pub(super) fn modify_memory(&mut self, op: BinaryOp, address: Address, value: Value) {
        for (part, alu) in self.parts(value).zip(alu_pair(op)) {
            let source = self.storable(value, part);
            let target = self.memory(address, part);
            self.alu(alu, self.class(value), target, source);
        }
    }

    /// Takes the object from the bottom of the stack, and moves the area for arguments below it.
    pub(super) fn alloca(&mut self, result: Value, size: Value, align: u32) {
        let frame = &mut self.function.frame;
        frame.dynamic_align = frame.dynamic_align.max(Some(align));
        let outgoing = frame.outgoing_bytes.unwrap_or(0) as i32;

        // One byte more, so that even an empty object has an address of its own.
        let top = self.displaced(Esp.into(), outgoing - 1);
        let object = self.temporary_from(Class::Word, top);
        self.combine(&SUB, object, size, Part::Low);
        self.alu(
            &AND,
            Class::Word,
            object.into(),
            Operand::Imm((align.max(16) as i32).wrapping_neg()),
        );
        let bottom = self.displaced(object, -outgoing);
        self.push(Inst::copy(Class::Word, Esp.into(), bottom)).pinned = true;
        self.assign(result, object.into());
    }
}
