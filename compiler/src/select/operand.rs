//! Values and addresses as machine operands.
//!
//! Making an operand may emit copies to temporaries, so it is done just before the use. It never
//! changes the flags.

use phidiff_ir::BinaryOp;

use super::Selector;
use crate::hir::{self, Kind, Value};
use crate::mir::{Address, Base, Class, Need, Operand, Var};
use crate::symbols::Symbols;
use crate::ty::Ty;

/// A half of an `i64`. The low part of any other value is all of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Low,
    High,
}

impl Part {
    pub fn offset(self) -> i32 {
        4 * self as i32
    }
}

impl Selector<'_> {
    pub(super) fn parts(&self, value: Value) -> impl Iterator<Item = Part> + use<> {
        [Part::Low, Part::High].into_iter().take(if self.source.ty(value) == Ty::I64 {
            2
        } else {
            1
        })
    }

    /// Part of a value, as anything that a copy can read.
    #[inline]
    pub(super) fn copy_source(&mut self, value: Value, part: Part) -> Operand {
        let class = self.class(value);
        match self.source.values[value].kind {
            Kind::Variable | Kind::PhiTemporary => self.var(value, part).into(),
            Kind::Bits(bits) if class.is_xmm() => self.pooled(class, bits.into()),
            Kind::Bits(bits) => Operand::Imm((bits >> (8 * part.offset())) as i32),
            Kind::Undef => Operand::Imm(0),
            Kind::Vector(bytes) if bytes == [0; 16] => Operand::Imm(0),
            Kind::Vector(bytes) => self.pooled(class, u128::from_le_bytes(bytes)),
            Kind::Symbol(..) if part == Part::High => Operand::Imm(0),
            Kind::Symbol(symbol, offset) => {
                Operand::Symbol(self.function.addresses.push(Address::of(symbol, offset)))
            }
            Kind::Frame(offset) => {
                let address = Address::at(Base::Allocas, offset as i32);
                Operand::AddressOf(self.function.addresses.push(address))
            }
            Kind::Memory(address) => self.memory(address, part),
            Kind::Compare(_) | Kind::Exchanged => unreachable!("only a condition reads the flags"),
        }
    }

    /// Part of a value, as a variable, memory or an immediate.
    pub(super) fn part(&mut self, value: Value, part: Part) -> Operand {
        match self.copy_source(value, part) {
            address @ Operand::AddressOf(_) => self.temporary_from(Class::Word, address).into(),
            operand => operand,
        }
    }

    pub(super) fn operand(&mut self, value: Value) -> Operand {
        self.part(value, Part::Low)
    }

    /// A new temporary that holds part of a value, and may be overwritten.
    pub(super) fn part_in_register(&mut self, value: Value, part: Part) -> Var {
        let source = self.copy_source(value, part);
        self.temporary_from(self.class(value), source)
    }

    pub(super) fn in_register(&mut self, value: Value) -> Var {
        self.part_in_register(value, Part::Low)
    }

    pub(super) fn part_in_register_or_memory(&mut self, value: Value, part: Part) -> Operand {
        match self.part(value, part) {
            constant if constant.is_immediate() => {
                self.temporary_from(self.class(value), constant).into()
            }
            operand => operand,
        }
    }

    pub(super) fn in_register_or_memory(&mut self, value: Value) -> Operand {
        self.part_in_register_or_memory(value, Part::Low)
    }

    /// `operand` in a form that can be copied to memory, or combined with it.
    pub(super) fn beside_memory(&mut self, class: Class, operand: Operand) -> Operand {
        if self.is_register(operand) || (operand.is_immediate() && !class.is_xmm()) {
            return operand;
        }
        self.temporary_from(class, operand).into()
    }

    /// Whether the operand is sure to be a register.
    pub(super) fn is_register(&self, operand: Operand) -> bool {
        let need = operand.var().map(|var| self.function.vars[var].need);
        matches!(need, Some(Need::Fixed | Need::Temporary))
    }

    pub(super) fn pooled(&mut self, class: Class, bits: u128) -> Operand {
        let offset = self.pool.constant(class, bits);
        self.memory_at(Address::of(Symbols::POOL, offset as i32))
    }

    /// A constant vector with `bits` in every lane.
    pub(super) fn splat(&mut self, ty: Ty, bits: u64) -> Operand {
        self.pooled(Class::Vector, ty.splat(bits))
    }

    pub(super) fn memory_at(&mut self, address: Address) -> Operand {
        Operand::Memory(self.function.addresses.push(address))
    }

    /// `base + offset`, for a copy to compute.
    pub(super) fn displaced(&mut self, base: Var, offset: i32) -> Operand {
        Operand::AddressOf(self.function.addresses.push(Address::at(Base::Var(base), offset)))
    }

    pub(super) fn memory(&mut self, source: hir::Address, part: Part) -> Operand {
        let mut address = match self.source.kind(source.base) {
            Kind::Bits(bits) => Address::at(Base::None, bits as i32),
            Kind::Symbol(symbol, offset) => Address::of(symbol, offset),
            Kind::Frame(offset) => Address::at(Base::Allocas, offset as i32),
            _ => Address::at(Base::Var(self.in_register(source.base)), 0),
        };
        address.index = source.index.map(|index| self.in_register(index));
        address.shift = source.shift;
        address.offset = address.offset.wrapping_add(source.offset).wrapping_add(part.offset());
        self.memory_at(address)
    }

    /// x86 overwrites the left operand, and takes constants and memory on the right.
    pub(super) fn order_operands(&self, op: BinaryOp, lhs: Value, rhs: Value) -> (Value, Value) {
        use BinaryOp::{Add, And, FAdd, FMul, Mul, Or, Xor};
        let fitness_for_left = |value| match self.source.kind(value) {
            Kind::Variable if self.uses.of(value) == 1 => 3,
            Kind::Variable => 2,
            Kind::Memory(_) => 1,
            _ => 0,
        };
        let commutes = matches!(op, Add | And | FAdd | FMul | Mul | Or | Xor);
        if commutes && fitness_for_left(rhs) > fitness_for_left(lhs) {
            (rhs, lhs)
        } else {
            (lhs, rhs)
        }
    }
}
