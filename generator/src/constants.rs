//! Choosing constants.

use phidiff_ir::{Constant, Feature, Lane, Scalar, Type, Value};

use crate::builder::Builder;
use crate::odds::ODDS;

impl Builder<'_> {
    pub fn choose_constant(&mut self, ty: Type) -> Constant {
        self.constant_lanes(ty, |builder| builder.choose_number(ty.element()))
    }

    /// A constant whose lanes come from `lane`, and are often all alike.
    pub fn constant_lanes(
        &mut self,
        ty: Type,
        mut lane: impl FnMut(&mut Self) -> u128,
    ) -> Constant {
        if ty.is_scalar() || self.choices.chance(ODDS.splat) {
            return Constant::from_bits(ty, lane(self));
        }
        Constant { ty, lanes: (0..ty.lanes()).map(|_| Lane::Bits(lane(self))).collect() }
    }

    pub fn choose_number(&mut self, element: Scalar) -> u128 {
        let recent = self.program.numbers.iter().rev().take(ODDS.recent_values);
        let earlier = recent
            .copied()
            .find(|(other, _)| other.is_int() && element.is_int() || *other == element);
        let bits = match earlier {
            Some((_, bits)) if self.choices.chance(ODDS.related_constant) => {
                self.choices.relative(element, bits)
            }
            _ => self.choices.number(element, ODDS.int_constants),
        };
        self.program.numbers.push((element, bits));
        bits
    }

    /// A constant with no unknown lane.
    pub fn constant(&mut self, ty: Type) -> Value {
        let constant = self.choose_constant(ty);
        self.intern(constant)
    }

    /// `undef` or `poison`, as the features allow.
    pub fn unknown_lane(&mut self) -> Option<Lane> {
        let is_poison = self.theme.has(Feature::Poison) && self.choices.below(4) == 3;
        if is_poison {
            Some(Lane::Poison)
        } else {
            self.theme.has(Feature::Undef).then_some(Lane::Undef)
        }
    }

    pub fn blur(&mut self, constant: &mut Constant) {
        if let Some(unknown) = self.unknown_lane() {
            self.choices.blur(constant, unknown);
        }
    }

    /// A constant whose value does not matter.
    pub fn filler(&mut self, ty: Type) -> Value {
        let lane = self.unknown_lane().unwrap_or(Lane::Bits(0));
        self.intern(Constant::splat(ty, lane))
    }
}
