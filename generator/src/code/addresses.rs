//! Addresses that are sure to meet a need, in the forms that address modes match.

use phidiff_ir::{
    BinaryOp, CastOp, Constant, Feature, Flags, IntPredicate, Op, Symbol, Type, Value,
};
use smallvec::smallvec;

use crate::builder::Builder;
use crate::choices::low_bits;
use crate::facts::Facts;
use crate::numbers::width;
use crate::objects::{Contents, POINTEE, Place};
use crate::odds::ODDS;

impl Builder<'_> {
    /// A pointer that meets `need`.
    pub fn pointer(&mut self, need: Place) -> Value {
        let computed = self.address(need).and_then(|address| self.as_pointer(address));
        computed.unwrap_or_else(|| {
            let pointer = self.constant_address(self.theme.pointer(), need);
            self.draft.scope.push(pointer);
            pointer
        })
    }

    /// An address in scope, in either form, that meets `need`.
    pub fn find_address(&mut self, need: Place) -> Option<Value> {
        self.find(|_, facts| facts.place.is_some_and(|place| place.meets(need)))
    }

    fn address(&mut self, need: Place) -> Option<Value> {
        if self.choices.chance(ODDS.reused_address)
            && let Some(address) = self.find_address(need)
        {
            return if self.choices.flip() {
                Some(address)
            } else {
                self.move_within(address, need)
            };
        }
        if self.choices.chance(ODDS.indirect_address) {
            return match self.choices.below(5) {
                0 | 1 => self.load_address(need),
                4 if self.theme.has(Feature::PointerVectors) => self.lane_address(need),
                _ => self.select_address(need),
            };
        }
        self.choices.chance(ODDS.indexed_address).then_some(())?;
        let (global, whole) = self.object(need.contents);
        let ty = self.address_type();
        if self.choices.below(6) == 5 {
            return self.roundabout_address(ty, need);
        }
        let base = self.intern(Constant::address(ty, Symbol::Global(global), 0));
        self.facts_mut(base).place = Some(whole);
        let indexed = self.index_within(base, need)?;
        if self.choices.flip() { Some(indexed) } else { self.move_within(indexed, need) }
    }

    /// An address that starts outside its object, and comes back by a negative index and a long
    /// displacement.
    fn roundabout_address(&mut self, ty: Type, need: Place) -> Option<Value> {
        let (global, whole) = self.object(need.contents);
        let reach = low_bits((whole.room - need.room + 1).ilog2()) as u32 & !(need.align - 1);
        let far = self.choices.pick(ODDS.displacements) * self.choices.pick(&[1, -1])
            + self.choices.pick(&[0, 0, 1, -1]);
        let varying = self.varying_int();
        let (zero, index) =
            (self.int(self.ty(varying), 0), self.adjust(BinaryOp::And, varying, reach));
        let backwards = self.binary(BinaryOp::Sub, zero, index)?;
        let start =
            self.intern(Constant::address(ty, Symbol::Global(global), i64::from(reach) - far));
        let (moved, far) = (self.add_bytes_to(start, backwards)?, self.int(Type::I32, far));
        let address = self.add_bytes_to(moved, far)?;
        Some(self.settle(address, whole.after(reach, need.align)))
    }

    /// `base` plus a signed number of bytes, which is good for nothing until it is settled.
    fn add_bytes_to(&mut self, base: Value, bytes: Value) -> Option<Value> {
        let ty = self.ty(base);
        let moved = if ty.is_ptr() {
            self.emit(ty, Op::GetElementPtr { ty: Type::I8, base, indices: smallvec![bytes] })?
        } else {
            let bytes = match width(self.ty(bytes)) < width(ty) {
                true => self.cast(CastOp::SExt, bytes, ty)?,
                false => self.convert(bytes, ty)?,
            };
            self.binary(BinaryOp::Add, base, bytes)?
        };
        Some(self.settle(moved, Place::NOWHERE))
    }

    pub fn as_pointer(&mut self, address: Value) -> Option<Value> {
        let Facts { ty, place, .. } = *self.facts(address);
        if ty.is_ptr() {
            return Some(address);
        }
        let pointer = self.cast(CastOp::IntToPtr, address, self.theme.pointer())?;
        self.facts_mut(pointer).place = place;
        Some(pointer)
    }

    /// `address` in a form that the features let it be offset in.
    fn movable(&mut self, address: Value) -> Option<Value> {
        let Facts { ty, place, .. } = *self.facts(address);
        if !ty.is_ptr() || self.theme.has(Feature::Gep) && self.choices.below(8) < 7 {
            return Some(address);
        }
        let Some(int) = self.cast(CastOp::PtrToInt, address, self.theme.target.pointer_int())
        else {
            return self.theme.has(Feature::Gep).then_some(address);
        };
        self.facts_mut(int).place = place;
        Some(int)
    }

    fn settle(&mut self, address: Value, place: Place) -> Value {
        let facts = self.facts_mut(address);
        (facts.place, facts.most, facts.may_be_poison) = (Some(place), None, false);
        address
    }

    /// Moves `base` by a constant or an index, as far as it still meets `need`.
    fn move_within(&mut self, base: Value, need: Place) -> Option<Value> {
        if self.choices.below(4) == 3 {
            return self.index_within(base, need);
        }
        let place = self.facts(base).place?;
        let distance = need.align * self.choices.up_to((place.room - need.room) / need.align);
        self.displace(base, distance.into(), place.after(distance, distance))
    }

    /// `base` plus a constant, which brings it to `place`.
    pub fn displace(&mut self, base: Value, distance: i64, place: Place) -> Option<Value> {
        let base = self.movable(base)?;
        let ty = self.ty(base);
        let moved = if ty.is_ptr() {
            self.constant_gep(base, distance)?
        } else if self.choices.below(4) == 3 {
            self.adjust(BinaryOp::Sub, base, -distance)
        } else {
            let distance = self.int(ty, distance);
            let (lhs, rhs) = self.ordered(base, distance);
            self.binary(BinaryOp::Add, lhs, rhs)?
        };
        Some(self.settle(moved, place))
    }

    fn constant_gep(&mut self, base: Value, distance: i64) -> Option<Value> {
        let index = |builder: &mut Self, index: i64| builder.int(Type::I32, index);
        let (ty, indices) = match self.choices.below(3) {
            0 if distance % 4 == 0 => (Type::I32, smallvec![index(self, distance / 4)]),
            1 if distance > 0 => {
                let fields = [Type::array(Type::I8, distance as u64), Type::I8];
                let ty = Type::structure(fields, self.choices.flip());
                (ty, smallvec![index(self, 0), index(self, 1)])
            }
            _ => (Type::I8, smallvec![index(self, distance)]),
        };
        let flags = self.gep_flags(distance >= 0);
        self.emit_with(self.ty(base), Op::GetElementPtr { ty, base, indices }, flags)
    }

    /// Flags that hold for a step within an object.
    fn gep_flags(&mut self, is_forwards: bool) -> Flags {
        let forwards = if is_forwards { Flags::NUW } else { Flags::NUSW };
        self.choices.pick(&[
            Flags::empty(),
            Flags::empty(),
            Flags::INBOUNDS,
            Flags::INBOUNDS,
            forwards,
        ])
    }

    /// `base` plus a scaled index, as far as it still meets `need`.
    fn index_within(&mut self, base: Value, need: Place) -> Option<Value> {
        let place = self.facts(base).place?;
        let slack = place.room - need.room;
        let stride = need.align * self.choices.pick(&[1, 1, 1, 2, 2, 3, 4, 8]);
        let stride = if stride <= slack { stride } else { need.align };
        if stride > slack {
            return Some(base);
        }
        let index = self.index(slack / stride);
        let reach = self.facts(index).most? * stride;
        let moved = self.offset_by_index(base, index, stride)?;
        Some(self.settle(moved, place.after(reach, stride)))
    }

    /// `base + index * stride`, for an index that is not negative and stays in the object.
    pub fn scaled_gep(&mut self, base: Value, index: Value, stride: u32) -> Option<Value> {
        let element = match stride {
            1 | 2 | 4 | 8 => Type::int(stride as u16 * 8),
            _ => Type::array(Type::I8, stride.into()),
        };
        let (ty, indices) = match self.choices.below(3) {
            2 => (Type::array(element, 0), smallvec![self.int(Type::I32, 0), index]),
            _ => (element, smallvec![index]),
        };
        let op = Op::GetElementPtr { ty, base, indices };
        let flags = self.gep_flags(true);
        let moved = self.emit_with(self.ty(base), op, flags)?;
        Some(self.trust(moved))
    }

    /// The same in the form that `base` has.
    fn offset_by_index(&mut self, base: Value, index: Value, stride: u32) -> Option<Value> {
        let base = self.movable(base)?;
        let ty = self.ty(base);
        if ty.is_ptr() {
            return self.scaled_gep(base, index, stride);
        }
        let mut offset = self.convert(index, ty)?;
        if stride > 1 {
            let (op, factor) = match stride.is_power_of_two() && self.choices.flip() {
                true => (BinaryOp::Shl, stride.ilog2()),
                false => (BinaryOp::Mul, stride),
            };
            let factor = self.int(ty, factor);
            offset = self.binary(op, offset, factor)?;
        }
        let (lhs, rhs) = self.choices.either_order(base, offset);
        self.binary(BinaryOp::Add, lhs, rhs)
    }

    /// A pointer to an entry of the table of addresses.
    pub fn address_cell(&mut self) -> Option<Value> {
        let word = self.pointer_bytes();
        self.theme.has(Feature::AddressInitializers).then_some(())?;
        Some(self.pointer(Place::new(Contents::Addresses, word, word)))
    }

    fn load_address(&mut self, need: Place) -> Option<Value> {
        POINTEE.global().meets(need).then_some(())?;
        let (cell, ty) = (self.address_cell()?, self.address_type());
        let address = self.load_from(cell, ty, self.pointer_bytes())?;
        Some(self.settle(address, POINTEE.global()))
    }

    fn select_address(&mut self, need: Place) -> Option<Value> {
        let first = self.find_address(need)?;
        let ty = self.ty(first);
        let second = self.constant_address(ty, need);
        let condition = self.bit_test();
        let chosen = self.select(condition, first, second)?;
        Some(self.settle(chosen, need))
    }

    /// One lane of a vector of addresses.
    fn lane_address(&mut self, need: Place) -> Option<Value> {
        let (global, whole) = self.object(need.contents);
        let indices = self.source_if(true, |ty| {
            ty.is_vector() && ty.is_int() && width(ty) >= 8 && ty.lanes() <= 8
        })?;
        let indices = self.confine(indices, (whole.room - need.room) / need.align);
        let (base, ty) = (self.address_in(global, 0), Type::array(Type::I8, need.align.into()));
        let op = Op::GetElementPtr { ty, base, indices: smallvec![indices] };
        let addresses = self.emit(self.ty(indices).with_element(self.ty(base).element()), op)?;
        let address = self.extract(addresses)?;
        Some(self.settle(address, need.global()))
    }

    /// Compares two addresses in one global.
    pub fn compare_addresses(&mut self) -> Option<Value> {
        let need = Place::new(Contents::Integers, 1, 1).global();
        let (global, whole) = self.object(need.contents);
        let base = self.address_in(global, 0);
        self.facts_mut(base).place = Some(whole);
        let moved = self.index_within(base, need)?;
        let other = self.constant_address(self.ty(moved), need);
        let predicate =
            self.choices.pick(&[IntPredicate::Ult, IntPredicate::Uge, IntPredicate::Ne]);
        Some(self.test(predicate, moved, other))
    }
}
