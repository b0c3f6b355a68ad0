//! Known conditions, most of which go either way depending on the input.

use phidiff_ir::IntPredicate::{self, *};
use phidiff_ir::{BinaryOp, CastOp, Feature, Flags, Op, PAIR_FLAG, PAIR_VALUE, Type, Value};

use crate::builder::Builder;
use crate::facts::{Variety, is_wide_int};
use crate::numbers::width;
use crate::odds::ODDS;

const ORDERS: [IntPredicate; 8] = [Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];

#[derive(Clone, Copy)]
pub enum Condition {
    BitTest,
    /// Whether one integer is above another.
    Order,
    /// The same with one side in memory, which may be overwritten before the outcome is used.
    Loaded,
    /// Any predicate on any scalars, however lopsided.
    AnyCompare,
    Addresses,
    Existing,
    Constant,
    /// Two conditions joined by logic or a `select`.
    Combined,
    Overflow,
    /// The outcome of a `cmpxchg`.
    Exchange,
}

impl Builder<'_> {
    /// A known `i1`.
    pub fn condition(&mut self) -> Value {
        let condition = match self.choices.weighted(ODDS.conditions) {
            Condition::Combined => self.combined(),
            kind => self.simple_condition(kind),
        };
        condition.filter(|value| self.can_steer(*value)).unwrap_or_else(|| self.bit_test())
    }

    fn can_steer(&self, value: Value) -> bool {
        !self.facts(value).may_be_poison || !self.theme.target.runs()
    }

    /// The condition for this block's branch.
    pub(super) fn branch_condition(&mut self) -> Value {
        self.begin_tail();
        let condition = if self.wants_uniform() { self.bit_test() } else { self.condition() };
        if self.choices.chance(ODDS.delayed_branch) {
            self.facts_mut(condition).is_held = true;
            // Another condition is the likeliest thing to be mistaken for this one, or to spoil its flags.
            if self.choices.flip() {
                self.condition();
            } else {
                self.snippet();
            }
            self.facts_mut(condition).is_held = false;
        }
        condition
    }

    fn simple_condition(&mut self, kind: Condition) -> Option<Value> {
        match kind {
            Condition::BitTest | Condition::Combined => Some(self.bit_test()),
            Condition::Order => {
                let value = self.varying_int();
                let ty = self.ty(value);
                let other = self.find(|other, facts| {
                    other != value && facts.ty == ty && facts.is_known_int()
                })?;
                Some(self.order(value, other))
            }
            Condition::Loaded => {
                let value = self.varying_int();
                let loaded = self.load_number(self.ty(value))?;
                let order = self.order(value, loaded);
                self.choices.chance(ODDS.overwritten_load).then(|| self.overwrite());
                Some(order)
            }
            Condition::AnyCompare => {
                let source = self.source_if(true, Type::is_scalar)?;
                self.compare_with_partner(source, true)
            }
            Condition::Addresses => self.compare_addresses(),
            Condition::Constant => Some(self.constant(Type::I1)),
            Condition::Existing => {
                let is_known = self.theme.target.runs();
                self.find(|_, facts| facts.ty == Type::I1 && !(is_known && facts.may_be_poison))
            }
            Condition::Overflow => {
                let source = self.source_if(true, |ty| ty.is_scalar() && is_wide_int(ty))?;
                let partner = self.known(self.ty(source));
                let pair = self.overflow(source, partner)?;
                self.choices.flip().then(|| self.field(pair, PAIR_VALUE));
                self.field(pair, PAIR_FLAG)
            }
            Condition::Exchange => self.exchange_condition(),
        }
    }

    /// A test of a bit or two of a varying integer.
    pub fn bit_test(&mut self) -> Value {
        let value = self.varying_int();
        let ty = self.ty(value);
        let is_full = self.facts(value).variety == Variety::Full;
        match self.choices.below(6) {
            0 if self.theme.has(Feature::BoolCasts) => {
                self.core(Type::I1, Op::Cast { op: CastOp::Trunc, value }, Flags::empty())
            }
            1 if is_full => {
                let (predicate, limit) =
                    self.choices.pick(&[(Slt, 0), (Sgt, -1), (Sgt, 0), (Sle, 0)]);
                let limit = self.int(ty, limit);
                self.test(predicate, value, limit)
            }
            _ => {
                let highest = if is_full { width(ty) - 2 } else { 1 };
                let mask = self.choices.pick(&[1_i128, 1, 1, 2, 3]) << self.choices.up_to(highest);
                let masked = self.adjust(BinaryOp::And, value, mask);
                let expected = self.choices.pick(&[0, 0, 0, mask]);
                let (expected, predicate) = (self.int(ty, expected), self.choices.pick(&[Eq, Ne]));
                self.test(predicate, masked, expected)
            }
        }
    }

    fn order(&mut self, value: Value, other: Value) -> Value {
        let (lhs, rhs) = self.choices.either_order(value, other);
        let predicate = self.choices.pick(&ORDERS);
        self.test(predicate, lhs, rhs)
    }

    fn combined(&mut self) -> Option<Value> {
        let kind = self.choices.weighted(ODDS.conditions);
        let first = self.simple_condition(kind)?;
        let second = self.bit_test();
        let (first, second) = self.choices.either_order(first, second);
        let (yes, no) = (self.int(Type::I1, 1), self.int(Type::I1, 0));
        match self.choices.below(8) {
            0 | 1 => self.binary(BinaryOp::And, first, second),
            2 | 3 => self.binary(BinaryOp::Or, first, second),
            4 => self.binary(BinaryOp::Xor, first, second),
            5 => self.binary(BinaryOp::Xor, first, yes),
            6 => self.select(first, second, no),
            _ => self.select(first, yes, second),
        }
    }
}
