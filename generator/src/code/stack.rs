//! Objects on the stack. Each is filled before its address comes into scope.

use phidiff_ir::{BinaryOp, Feature, Flags, Intrinsic, Op, Type, Value};

use crate::builder::Builder;
use crate::objects::{Contents, Place};
use crate::odds::ODDS;

impl Builder<'_> {
    pub(super) fn stack_object(&mut self) -> Option<Value> {
        let is_dynamic = self.theme.has(Feature::DynamicAlloca) && self.choices.below(3) == 2;
        let (object, place) = self.allocate(is_dynamic)?;
        self.initialise(object, place)
    }

    /// An `alloca`, and the place that it will be once it is filled.
    fn allocate(&mut self, is_dynamic: bool) -> Option<(Value, Place)> {
        let size: u32 = self.choices.pick(&[4, 4, 8, 8, 12, 16, 16, 20, 32, 64]);
        let most_align = if self.theme.has(Feature::OveralignedAlloca) { 128 } else { 16 };
        let align = self.choices.pick(&[4, 4, 8, 16, 16, 32, 64, 128]).min(most_align);
        let (ty, count) = match self.choices.below(3) {
            0 | 1 if is_dynamic => {
                let extra = self.index(31);
                (Type::I8, Some(self.adjust(BinaryOp::Add, extra, size)))
            }
            0 => (Type::I8, Some(self.int(Type::I32, size))),
            1 if size == 4 => (Type::I32, None),
            _ => {
                let spare = self.choices.weighted(ODDS.spare_stack_bytes);
                (Type::array(Type::I32, ((size + spare) / 4).into()), None)
            }
        };
        let object = self.emit(Type::PTR, Op::Alloca { ty, count, align: Some(align) })?;
        if !is_dynamic {
            let alloca = self.draft.insts().pop()?;
            self.prepend_to_entry(alloca);
        }
        Some((object, Place::new(Contents::Integers, size, align)))
    }

    fn initialise(&mut self, object: Value, place: Place) -> Option<Value> {
        let intrinsic = self.choices.pick(&[Intrinsic::Memset, Intrinsic::Memcpy]);
        let length = self.int(Type::I32, place.room);
        let is_filled =
            place.room > 4 && self.fill(intrinsic, object, length, place.room).is_some();
        let place = if is_filled {
            place
        } else {
            let value = self.known(Type::I32);
            self.store_to(object, value, 4)?;
            Place { room: 4, ..place }
        };
        self.facts_mut(object).place = Some(place);
        self.draft.stack_objects.push(object);
        Some(object)
    }

    /// Code of about `size` instructions with a stack object that ends when the code does.
    pub fn stack_scope(&mut self, size: usize) -> Option<()> {
        let outer = self.draft.scope.len();
        let is_dynamic = self.theme.has(Feature::StackSave | Feature::DynamicAlloca)
            && (!self.theme.has(Feature::Lifetimes) || self.choices.flip());
        let saved =
            is_dynamic.then(|| self.intrinsic(Intrinsic::StackSave, Type::PTR, &[])).flatten();
        let (object, place) = self.allocate(is_dynamic)?;
        if !is_dynamic {
            self.effect(Intrinsic::LifetimeStart, &[object], Flags::empty());
        }
        self.initialise(object, place);
        self.enclosed_sequence(size);
        self.read_back(object);
        self.draft.scope.truncate(outer);
        match saved {
            Some(saved) => self.effect(Intrinsic::StackRestore, &[saved], Flags::empty()),
            None => self.effect(Intrinsic::LifetimeEnd, &[object], Flags::empty()),
        }
    }

    /// Reads back the stack objects that are in scope.
    pub fn read_back_stack(&mut self) {
        let (scope, objects) = (&self.draft.scope, &self.draft.stack_objects);
        let alive: Vec<_> =
            objects.iter().copied().filter(|object| scope.contains(object)).collect();
        alive.into_iter().for_each(|object| _ = self.read_back(object));
    }

    /// Makes what was stored in a stack object count, by copying it out or loading from it.
    fn read_back(&mut self, object: Value) -> Option<()> {
        let Place { room, align, .. } = self.facts(object).place?;
        if room > 4 && self.theme.has(Feature::Memcpy) {
            let ((slot, _), length) = (self.result_slot(room), self.int(Type::I32, room));
            return self.effect(Intrinsic::Memcpy, &[slot, object, length], Flags::empty());
        }
        self.load_from(object, Type::I32, align).map(drop)
    }
}
