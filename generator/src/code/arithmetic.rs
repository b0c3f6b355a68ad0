//! Integer and floating arithmetic.

use phidiff_ir::BinaryOp::{self, *};
use phidiff_ir::{Flags, IntPredicate, Op, Scalar, Type, Value};

use super::{FAST_FLAGS, WRAP_FLAGS};
use crate::builder::Builder;
use crate::choices::low_bits;
use crate::facts::is_wide_int;
use crate::numbers::width;
use crate::odds::ODDS;

impl Builder<'_> {
    /// `op`, now and then with a flag that can make poison.
    pub fn flagged(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        let flags = match op {
            Add | Sub | Mul | Shl => self.poison_flags(&WRAP_FLAGS),
            UDiv | SDiv | LShr | AShr => self.poison_flags(&[Flags::EXACT]),
            Or => self.poison_flags(&[Flags::DISJOINT]),
            FAdd | FSub | FMul | FDiv | FRem => self.poison_flags(&FAST_FLAGS),
            URem | SRem | And | Xor => Flags::empty(),
        };
        self.emit_with(self.ty(lhs), Op::Binary { op, lhs, rhs }, flags)
    }

    /// An operation that is defined for all operands of this type.
    pub fn total_op(&mut self, ty: Type) -> BinaryOp {
        match width(ty) {
            _ if ty.is_float() => self.choices.pick(&[FAdd, FAdd, FSub, FSub, FMul, FMul, FDiv]),
            1 => self.choices.pick(&[Xor, Xor, Xor, And, And, Or, Or, Add, Sub, Mul]),
            _ => self.choices.pick(&[Add, Add, Add, Sub, Sub, Xor, Xor, Mul, Mul, And, Or]),
        }
    }

    /// An operation that loses nothing of either operand, or little if they are floating.
    pub fn merge(&mut self, lhs: Value, rhs: Value) -> Option<Value> {
        let op = match self.ty(lhs) {
            ty if ty.is_float() => self.choices.pick(&[FAdd, FSub]),
            ty if width(ty) == 1 => Xor,
            _ => self.choices.pick(&[Add, Sub, Xor]),
        };
        self.binary(op, lhs, rhs)
    }

    fn combine(&mut self, op: BinaryOp, source: Value) -> Option<Value> {
        let partner = self.partner(source);
        let (lhs, rhs) = self.ordered(source, partner);
        self.flagged(op, lhs, rhs)
    }

    /// The two in either order, but with a constant more often on the right, where rules expect it.
    pub fn ordered(&mut self, source: Value, partner: Value) -> (Value, Value) {
        let is_constant = self.draft.body.as_constant(partner).is_some();
        if is_constant && self.choices.flip() {
            (source, partner)
        } else {
            self.choices.either_order(source, partner)
        }
    }

    pub(super) fn arithmetic(&mut self) -> Option<Value> {
        let source = self.source(Type::is_int)?;
        let op = self.total_op(self.ty(source));
        self.combine(op, source)
    }

    pub(super) fn float_arithmetic(&mut self) -> Option<Value> {
        let source = self.source(Type::is_float)?;
        match self.choices.below(16) {
            12..15 => self.compare_with_partner(source, false),
            15 => {
                let other =
                    if width(self.ty(source)) == 32 { Scalar::DOUBLE } else { Scalar::FLOAT };
                self.convert(source, self.ty(source).with_element(other))
            }
            0..10 => {
                let op = self.total_op(self.ty(source));
                self.combine(op, source)
            }
            10 => self.emit(self.ty(source), Op::FNeg(source)),
            _ => self.combine(FRem, source),
        }
    }

    pub(super) fn shift(&mut self) -> Option<Value> {
        let source = self.source(Type::is_int)?;
        let ty = self.ty(source);
        let op = self.choices.pick(&[Shl, LShr, AShr]);
        let amount = self.shift_amount(ty);
        let is_variable = self.draft.body.as_constant(amount).is_none();
        let shifted =
            if is_variable && self.choices.below(8) == 7 { self.constant(ty) } else { source };
        self.flagged(op, shifted, amount)
    }

    /// A distance below `width`, often one that lowering treats specially.
    pub fn shift_distance(&mut self, width: u32) -> u32 {
        let special =
            [1, 2, 3, 8, 16, 32, width / 2, width / 2 + 1, width - 1, width.saturating_sub(8)];
        let distance = if self.choices.flip() { self.choices.pick(&special) } else { width };
        if distance < width { distance } else { self.choices.up_to(width - 1) }
    }

    pub fn shift_amount(&mut self, ty: Type) -> Value {
        if self.choices.flip() {
            let amount =
                self.constant_lanes(ty, |builder| builder.shift_distance(width(ty)).into());
            return self.intern(amount);
        }
        let amount = self.variable_if(true, ty);
        if self.choices.chance(ODDS.unguarded) {
            return amount;
        }
        if !width(ty).is_power_of_two() {
            let divisor = self.int(ty, width(ty));
            if let Some(remainder) = self.binary(URem, amount, divisor) {
                return remainder;
            }
        }
        self.confine(amount, width(ty) - 1)
    }

    pub(super) fn divide(&mut self) -> Option<Value> {
        let source = self.source_if(true, is_wide_int)?;
        let ty = self.ty(source);
        let op = self.choices.pick(&[UDiv, SDiv, URem, SRem]);
        let is_signed = matches!(op, SDiv | SRem);
        let (dividend, divisor) = match self.choices.below(8) {
            0..3 => (source, self.constant_divisor(ty)),
            3 => (self.constant(ty), self.guard_divisor(source, is_signed)?),
            _ => {
                self.facts_mut(source).is_used = true;
                let divisor = self.variable_if(true, ty);
                (source, self.guard_divisor(divisor, is_signed)?)
            }
        };
        // The quotient and the remainder of one division are often computed together.
        if self.choices.below(6) == 5 {
            let twin = match op {
                UDiv => URem,
                URem => UDiv,
                SDiv => SRem,
                _ => SDiv,
            };
            self.binary(twin, dividend, divisor)?;
        }
        self.flagged(op, dividend, divisor)
    }

    /// A constant with no lane of 0 or -1.
    pub fn constant_divisor(&mut self, ty: Type) -> Value {
        let divisor = self.constant_lanes(ty, |builder| {
            let bits = builder.choose_number(ty.element());
            if bits == 0 || bits == low_bits(width(ty)) { 2 } else { bits }
        });
        self.intern(divisor)
    }

    /// Keeps a known `value` from being 0, and if `is_signed` from being -1.
    fn guard_divisor(&mut self, value: Value, is_signed: bool) -> Option<Value> {
        let ty = self.ty(value);
        match self.choices.below(3) {
            0 if ty.is_scalar() => {
                let shifted = if is_signed { self.adjust(Add, value, 1) } else { value };
                let limit = self.int(ty, is_signed);
                let is_safe = self.test(IntPredicate::Ugt, shifted, limit);
                let fallback = self.constant_divisor(ty);
                self.select(is_safe, value, fallback)
            }
            // A short divisor leaves a quotient with bits to get wrong.
            1 if width(ty) > 3 => {
                let length = 1 + self.choices.up_to(width(ty) - 3);
                let short = self.adjust(And, value, low_bits(length) as i128);
                Some(self.adjust(Add, short, 1))
            }
            _ => {
                let odd = self.adjust(Or, value, 1);
                Some(if is_signed { self.adjust(And, odd, !2) } else { odd })
            }
        }
    }
}
