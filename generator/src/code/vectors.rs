//! Lane access and shuffles.

use phidiff_ir::{Feature, Op, Type, Value};

use crate::builder::Builder;
use crate::odds::ODDS;
use crate::theme::lane_count;

impl Builder<'_> {
    fn lane_index(&mut self, vector: Type) -> Value {
        let last = vector.lanes() as u32 - 1;
        if !self.theme.has(Feature::VariableLanes) || self.choices.below(4) < 3 {
            let index = self.choices.up_to(last);
            return self.int(Type::I32, index);
        }
        self.index(last)
    }

    pub fn extract(&mut self, vector: Value) -> Option<Value> {
        let ty = self.ty(vector);
        let index = self.lane_index(ty);
        self.emit(ty.element().into(), Op::ExtractElement { vector, index })
    }

    pub fn insert(&mut self, vector: Value, element: Value) -> Option<Value> {
        let ty = self.ty(vector);
        let index = self.lane_index(ty);
        self.emit(ty, Op::InsertElement { vector, element, index })
    }

    pub(super) fn lane_access(&mut self) -> Option<Value> {
        let vector = self.source(Type::is_vector)?;
        let ty = self.ty(vector);
        match self.choices.below(8) {
            0..3 => self.extract(vector),
            3..6 => {
                let element = self.operand(ty.element().into());
                self.insert(vector, element)
            }
            6 if ty.lanes() <= 8 => self.build_vector(ty),
            _ => {
                let element = self.variable_if(true, ty.element().into());
                self.splat(element, ty)
            }
        }
    }

    /// A vector put together lane by lane.
    fn build_vector(&mut self, ty: Type) -> Option<Value> {
        let mut vector = self.filler(ty);
        for lane in 0..ty.lanes() as u32 {
            let element = self.known(ty.element().into());
            let index = self.int(Type::I32, lane);
            vector = self.emit(ty, Op::InsertElement { vector, element, index })?;
            self.facts_mut(vector).is_held = true;
        }
        self.facts_mut(vector).is_held = false;
        Some(self.trust(vector))
    }

    /// The known `element` in every lane.
    fn splat(&mut self, element: Value, ty: Type) -> Option<Value> {
        let (filler, index) = (self.filler(ty), self.int(Type::I32, 0));
        let lhs = self.emit(ty, Op::InsertElement { vector: filler, element, index })?;
        let mask = vec![Some(0); ty.lanes()].into();
        let splat = self.emit(ty, Op::ShuffleVector { lhs, rhs: filler, mask })?;
        Some(self.trust(splat))
    }

    pub(super) fn shuffle(&mut self) -> Option<Value> {
        let source = self.source(Type::is_vector)?;
        let from = self.ty(source);
        let lanes = from.lanes() as u16;
        let other = lane_count(&mut self.choices);
        let count = self.choices.pick(&[lanes, lanes, lanes, lanes.div_ceil(2), lanes * 2, other]);
        let to = Type::Vector(from.element(), count.min(64));
        self.shuffle_into(source, if self.theme.allows(to) { to } else { from })
    }

    pub fn shuffle_into(&mut self, lhs: Value, to: Type) -> Option<Value> {
        let from = self.ty(lhs);
        let is_unary = self.choices.below(3) == 2;
        let rhs = match self.choices.below(3) {
            _ if is_unary => self.filler(from),
            0 => self.constant(from),
            _ => self.find(|_, facts| facts.ty == from && !facts.may_be_poison).unwrap_or(lhs),
        };
        let reach = from.lanes() * if is_unary { 1 } else { 2 };
        let mut mask: Box<[_]> = (self.shuffle_pattern(from.lanes(), to.lanes()))
            .map(|lane| Some((lane % reach) as u16))
            .collect();
        let odd_lane = self.choices.below(mask.len());
        if self.choices.chance(ODDS.stray_lane) {
            mask[odd_lane] = Some(self.choices.below(reach) as u16);
        } else if self.theme.has(Feature::Poison) && self.choices.chance(ODDS.undefined) {
            mask[odd_lane] = None;
        }
        let is_known = !self.facts(lhs).may_be_poison && !mask.contains(&None);
        let result = self.emit(to, Op::ShuffleVector { lhs, rhs, mask })?;
        self.facts_mut(result).may_be_poison = !is_known;
        Some(result)
    }

    /// The source of each of `count` lanes, mostly in an order that some instruction has.
    fn shuffle_pattern(
        &mut self,
        lanes: usize,
        count: usize,
    ) -> impl Iterator<Item = usize> + use<> {
        let (pattern, start) = (self.choices.below(12), self.choices.below(2 * lanes));
        let group = self.choices.pick(&[2, 2, 4, 8]);
        let mut noise = fastrand::Rng::with_seed(self.choices.bits(32) as u64);
        let half = start % 2 * (lanes / 2);
        (0..count).map(move |lane| match pattern {
            0 => start + lane,
            1 => half + lane,
            2 => start,
            3 => lanes - 1 - lane % lanes,
            4 => lane ^ (group - 1),
            5 => half + lane / 2 + lane % 2 * lanes,
            6 => start % group + lane * group,
            7 => (lane & !1) + start % 2 + lane % 2 * lanes,
            8 => lane + usize::from(noise.bool()) * lanes,
            9 => lane / group * group + noise.u8(..) as usize % group,
            _ => noise.u8(..).into(),
        })
    }
}
