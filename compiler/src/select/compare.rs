//! Scalar compares, and what reads their flags. Each compare ends in one condition code.

use iced_x86::Code::{Ucomisd_xmm_xmmm64, Ucomiss_xmm_xmmm32};
use iced_x86::ConditionCode as Condition;
use phidiff_ir::{FloatPredicate, IntPredicate};

use super::opcodes::{AND, CMP, OR, SBB, XOR};
use super::{Part, Selector};
use crate::hir::{Compare, Kind, Predicate, Value};
use crate::mir::{Class, Operand, move_code, set_code};
use crate::ty::Ty;

/// The condition that holds after `cmp lhs, rhs`, then after `cmp rhs, lhs`.
fn conditions(predicate: IntPredicate) -> [Condition; 2] {
    match predicate {
        IntPredicate::Eq => [Condition::e, Condition::e],
        IntPredicate::Ne => [Condition::ne, Condition::ne],
        IntPredicate::Ugt => [Condition::a, Condition::b],
        IntPredicate::Uge => [Condition::ae, Condition::be],
        IntPredicate::Ult => [Condition::b, Condition::a],
        IntPredicate::Ule => [Condition::be, Condition::ae],
        IntPredicate::Sgt => [Condition::g, Condition::l],
        IntPredicate::Sge => [Condition::ge, Condition::le],
        IntPredicate::Slt => [Condition::l, Condition::g],
        IntPredicate::Sle => [Condition::le, Condition::ge],
    }
}

impl Selector<'_> {
    /// Sets the flags, and gives the condition that then holds if the `i1` is true.
    pub(super) fn condition(&mut self, value: Value) -> Condition {
        match self.source.kind(value) {
            Kind::Compare(compare) => self.compare(compare),
            Kind::Exchanged => Condition::e,
            _ => {
                let byte = self.in_register_or_memory(value);
                self.alu(&CMP, Class::Byte, byte, Operand::Imm(0));
                Condition::ne
            }
        }
    }

    pub(super) fn compare(&mut self, Compare { predicate, lhs, rhs }: Compare) -> Condition {
        match predicate {
            Predicate::Float(predicate) => self.compare_floats(predicate, lhs, rhs),
            Predicate::Int(predicate) if self.source.ty(lhs) == Ty::I64 => {
                self.compare_wide(predicate, lhs, rhs)
            }
            Predicate::Int(predicate) => {
                let [direct, swapped] = conditions(predicate);
                let swap = self.source.bits(lhs).is_some();
                let (lhs, rhs, condition) =
                    if swap { (rhs, lhs, swapped) } else { (lhs, rhs, direct) };
                self.compare_part(lhs, rhs);
                condition
            }
        }
    }

    /// Compares two integers, or their low halves.
    fn compare_part(&mut self, lhs: Value, rhs: Value) {
        let left = match self.source.bits(rhs) {
            Some(_) => self.in_register_or_memory(lhs),
            None => self.in_register(lhs).into(),
        };
        let right = self.operand(rhs);
        self.alu(&CMP, self.class(lhs), left, right);
    }

    fn compare_wide(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Condition {
        use IntPredicate::*;
        let [direct, swapped] = conditions(predicate);
        if matches!(predicate, Eq | Ne) {
            let [low, high] = [Part::Low, Part::High].map(|part| {
                let difference = self.part_in_register(lhs, part);
                self.combine(&XOR, difference, rhs, part);
                difference
            });
            self.alu(&OR, Class::Word, low.into(), high.into()).pinned = true;
            return direct;
        }
        // A subtraction in two steps leaves the zero flag wrong, so it can only ask "less?".
        let swap = matches!(predicate, Ugt | Ule | Sgt | Sle);
        let (lhs, rhs, condition) = if swap { (rhs, lhs, swapped) } else { (lhs, rhs, direct) };
        self.compare_part(lhs, rhs);
        let high = self.part_in_register(lhs, Part::High);
        self.combine(&SBB, high, rhs, Part::High).pinned = true;
        condition
    }

    /// Unordered operands set the zero, parity and carry flags all at once.
    fn compare_floats(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Condition {
        use FloatPredicate::*;
        let (lhs, rhs) =
            if matches!(predicate, Olt | Ole | Ugt | Uge) { (rhs, lhs) } else { (lhs, rhs) };
        let is_single = self.class(lhs) == Class::Single;
        let operands = [self.in_register(lhs).into(), self.in_register_or_memory(rhs)];
        self.read(if is_single { Ucomiss_xmm_xmmm32 } else { Ucomisd_xmm_xmmm64 }, operands);
        match predicate {
            Ogt | Olt => Condition::a,
            Oge | Ole => Condition::ae,
            Ult | Ugt => Condition::b,
            Ule | Uge => Condition::be,
            One => Condition::ne,
            Ueq => Condition::e,
            Ord => Condition::np,
            Uno => Condition::p,
            Oeq | Une => {
                let [equal, ordered] = [Condition::e, Condition::np]
                    .map(|condition| self.compute(Class::Byte, set_code(condition), []));
                self.alu(&AND, Class::Byte, equal.into(), ordered.into()).pinned = true;
                if predicate == Oeq { Condition::ne } else { Condition::e }
            }
            False | True => unreachable!("a constant compare was folded"),
        }
    }

    pub(super) fn set_from_flags(&mut self, result: Value, condition: Condition) {
        let flag = self.compute(Class::Byte, set_code(condition), []);
        self.assign(result, flag.into());
    }

    pub(super) fn select(&mut self, result: Value, condition: Value, arms: [Value; 2]) {
        if self.source.ty(condition).is_mask() {
            return self.blend(result, condition, arms);
        }
        let (condition, class) = (self.condition(condition), self.class(result));
        let [if_true, if_false] = arms;
        if class.is_xmm() {
            let target = self.in_register(if_true);
            self.unless(condition, |this| {
                let source = this.operand(if_false);
                this.overwrite(class, target, source);
            });
            return self.assign(result, target.into());
        }
        for part in self.parts(result) {
            let target = self.part_in_register(if_false, part);
            let source = self.part_in_register_or_memory(if_true, part);
            self.modify(move_code(condition), target, [source]);
            self.assign_part(result, part, target.into());
        }
    }
}
