//! Casts, and the way from any type to any other.

use std::cmp::Ordering;

use phidiff_ir::CastOp::{self, *};
use phidiff_ir::{Flags, Op, Scalar, Type, TypeShape, Value};

use super::WRAP_FLAGS;
use super::intrinsics::intrinsics_of;
use crate::builder::Builder;
use crate::numbers::width;

impl Builder<'_> {
    pub(super) fn conversion(&mut self) -> Option<Value> {
        let source = self.source(|_| true)?;
        let from = self.ty(source);
        let to = match self.choices.below(6) {
            0 => return self.reinterpret(source),
            1 => self.some_type(),
            _ => self.sibling_type(from)?,
        };
        if from.lanes() != to.lanes() || from.is_vector() != to.is_vector() {
            return self.convert(source, to);
        }
        if from.is_float() && to.is_int() && self.choices.below(3) == 2 {
            let intrinsic =
                self.choices.pick(&intrinsics_of(|shape| shape == TypeShape::FloatToInteger));
            if let Some(saturated) = self.intrinsic(intrinsic, to, &[source]) {
                return Some(saturated);
            }
        }
        let op = self.cast_between(from, to)?;
        let flags = match op {
            Trunc => self.poison_flags(&WRAP_FLAGS),
            ZExt | UiToFp => self.poison_flags(&[Flags::NNEG]),
            _ => Flags::empty(),
        };
        self.emit_with(to, Op::Cast { op, value: source }, flags)
    }

    /// Another type of the same shape.
    fn sibling_type(&mut self, from: Type) -> Option<Type> {
        (0..4).find_map(|_| {
            let element = match self.choices.below(8) {
                0 | 1 => self.some_type().element(),
                2 | 3 => self.machine_int().element(),
                4 => Scalar::I1,
                5 => self.choices.pick(&[Scalar::FLOAT, Scalar::DOUBLE]),
                6 => Scalar::Int((width(from) * 2).min(128) as u16),
                _ => Scalar::Int(self.choices.pick(&[width(from), width(from).div_ceil(2)]) as u16),
            };
            Some(from.with_element(element)).filter(|to| *to != from && self.theme.allows(*to))
        })
    }

    /// A cast that converts each lane by its value, unless the lanes are alike.
    fn cast_between(&mut self, from: Type, to: Type) -> Option<CastOp> {
        let options: &[_] = match (from.is_float(), to.is_float(), width(from).cmp(&width(to))) {
            (false, true, _) => &[SiToFp, UiToFp],
            (true, false, _) => &[FpToSi, FpToUi],
            (_, _, Ordering::Equal) => return None,
            (false, false, Ordering::Less) => &[ZExt, SExt],
            (false, false, Ordering::Greater) => &[Trunc],
            (true, true, Ordering::Less) => &[FpExt],
            (true, true, Ordering::Greater) => &[FpTrunc],
        };
        Some(self.choices.pick(options))
    }

    /// The same bits as another type.
    fn reinterpret(&mut self, source: Value) -> Option<Value> {
        let from = self.ty(source);
        let bits = self.theme.target.bits(from);
        let to = (0..4).find_map(|_| {
            let element = match self.choices.below(6) {
                0 | 1 => Scalar::Int(u16::try_from(bits).ok().filter(|bits| *bits <= 128)?),
                2 => self.choices.pick(&[Scalar::FLOAT, Scalar::DOUBLE]),
                3 => self.choices.pick(&[Scalar::I1, self.theme.palette[0].element()]),
                _ => self.machine_int().element(),
            };
            let to = match bits / width(element.into()) {
                1 => element.into(),
                lanes => Type::Vector(element, lanes as u16),
            };
            let fits = self.theme.target.bits(to) == bits
                && to.lanes() <= 64
                && (to != from || self.choices.below(8) == 7);
            (fits && self.theme.allows(to)).then_some(to)
        })?;
        self.cast(Bitcast, source, to)
    }

    /// A value of type `to` that depends on `value`.
    pub fn convert(&mut self, value: Value, to: Type) -> Option<Value> {
        let from = self.ty(value);
        if from == to {
            return Some(value);
        }
        if from.with_element(to.element()) == to {
            let op = self.cast_between(from, to)?;
            return self.cast(op, value, to);
        }
        if self.theme.target.bits(from) == self.theme.target.bits(to)
            && let Some(recast) = self.cast(Bitcast, value, to)
        {
            return Some(recast);
        }
        if from.is_vector() && to.is_vector() && from.element() == to.element() {
            return self.shuffle_into(value, to);
        }
        let lane = if from.is_vector() { self.extract(value)? } else { value };
        let lane = self.convert(lane, to.element().into())?;
        if to.is_scalar() {
            return Some(lane);
        }
        let vector = self.constant(to);
        self.insert(vector, lane)
    }
}
