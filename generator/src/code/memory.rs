//! Plain loads and stores, and operations on blocks of memory.

use phidiff_ir::{BinaryOp, Feature, Flags, Initializer, Intrinsic, Op, Scalar, Type, Value};

use crate::builder::Builder;
use crate::facts::fills_bytes;
use crate::numbers::width;
use crate::objects::{Contents, POINTEE, Place};
use crate::odds::ODDS;

impl Builder<'_> {
    pub fn size_of(&self, ty: Type) -> u32 {
        self.theme.target.store_size(ty) as u32
    }

    pub fn volatility(&mut self) -> Flags {
        if self.choices.chance(ODDS.volatile) { Flags::VOLATILE } else { Flags::empty() }
    }

    pub fn load_from(&mut self, ptr: Value, ty: Type, align: u32) -> Option<Value> {
        let flags = self.volatility();
        self.emit_with(
            ty,
            Op::Load { ptr, align: Some(align), ordering: None, promises: None },
            flags,
        )
    }

    pub fn store_to(&mut self, ptr: Value, value: Value, align: u32) -> Option<()> {
        let flags = self.volatility();
        self.emit_void(Op::Store { value, ptr, align: Some(align), ordering: None }, flags)
    }

    /// A pointer for an access of this type, and the alignment that the access claims.
    fn site(&mut self, ty: Type, is_written: bool) -> (Value, u32) {
        let contents = match self.choices.below(8) {
            7 if !is_written && ty.is_float() => Contents::Integers,
            _ if ty.is_float() => Contents::Floats(ty.element()),
            7 if !is_written => Contents::Constants,
            _ => Contents::Integers,
        };
        let size = self.size_of(ty);
        let is_unaligned =
            self.theme.has(Feature::Unaligned) && self.choices.chance(ODDS.unaligned);
        let claim = if is_unaligned { 1 } else { size.next_power_of_two() };
        let least = if matches!(contents, Contents::Floats(_)) { width(ty) / 8 } else { 1 };
        (self.pointer(Place::new(contents, size, claim.max(least))), claim)
    }

    /// A known value from memory.
    pub fn load_number(&mut self, ty: Type) -> Option<Value> {
        (self.theme.has(Feature::Loads) && fills_bytes(ty) && self.theme.allows(ty))
            .then_some(())?;
        let (ptr, align) = self.site(ty, false);
        self.load_from(ptr, ty, align)
    }

    pub(super) fn load(&mut self) -> Option<Value> {
        let ty = self.some_type();
        let loaded = self.load_number(ty)?;
        if self.choices.chance(ODDS.overwritten_load) {
            self.facts_mut(loaded).is_held = true;
            self.overwrite();
            self.facts_mut(loaded).is_held = false;
        }
        Some(loaded)
    }

    pub(super) fn store(&mut self) -> Option<()> {
        if self.choices.below(12) == 11 {
            let (cell, address) = (self.address_cell()?, self.pointer(POINTEE.global()));
            return self.store_to(cell, address, self.pointer_bytes());
        }
        let value = if self.choices.chance(ODDS.constant_operand) {
            let ty = self.palette_type(fills_bytes)?;
            self.constant(ty)
        } else {
            self.source_if(true, fills_bytes)?
        };
        let (ptr, align) = self.site(self.ty(value), true);
        self.store_to(ptr, value, align)
    }

    /// Stores to the place of this block's latest load.
    pub fn overwrite(&mut self) -> Option<()> {
        let (ptr, loaded, align) =
            self.draft.insts().iter().rev().find_map(|inst| match inst.op {
                Op::Load { ptr, align, ordering: None, .. } => Some((ptr, inst.result?, align?)),
                _ => None,
            })?;
        let ty = self.ty(loaded);
        let contents =
            if ty.is_float() { Contents::Floats(ty.element()) } else { Contents::Integers };
        (self.facts(ptr).place?.meets(Place::new(contents, self.size_of(ty), 1))
            && self.draft.scope.contains(&ptr))
        .then_some(())?;
        let value = self.find(|value, facts| {
            facts.ty == ty && facts.is_number() && !facts.may_be_poison && value != loaded
        });
        let value = value.unwrap_or_else(|| self.constant(ty));
        self.store_to(ptr, value, align)
    }

    pub(super) fn update(&mut self) -> Option<()> {
        let ty = self.palette_type(fills_bytes)?;
        let (op, other) = match self.choices.below(6) {
            5 if ty.is_int() => {
                let op = self.choices.pick(&[BinaryOp::Shl, BinaryOp::LShr, BinaryOp::AShr]);
                (op, self.shift_amount(ty))
            }
            _ => (self.total_op(ty), self.known(ty)),
        };
        let (ptr, align) = self.site(ty, true);
        // Nearly an update: the result goes elsewhere, or does not come from the old value.
        let elsewhere = self.choices.chance(ODDS.near_miss).then(|| self.site(ty, true));
        let stand_in = self.choices.chance(ODDS.near_miss).then(|| self.known(ty));
        let loaded = self.load_from(ptr, ty, align)?;
        let (old, (ptr, align)) = (stand_in.unwrap_or(loaded), elsewhere.unwrap_or((ptr, align)));
        let (lhs, rhs) =
            if op.is_shift() { (old, other) } else { self.choices.either_order(old, other) };
        let new = self.binary(op, lhs, rhs).filter(|new| !self.facts(*new).may_be_poison)?;
        self.store_to(ptr, new, align)
    }

    /// Loads a new global of one value, whose type need not fill whole bytes.
    pub(super) fn typed_global(&mut self) -> Option<Value> {
        let ty = self.some_type();
        let ty = self.choices.pick(&[ty, ty, ty.with_element(Scalar::I1)]);
        self.theme.allows(ty).then_some(())?;
        let value = self.choices.datum(ty);
        let global = self.add_global("value", ty, Initializer::Value(value));
        let ptr = self.address_in(global, 0);
        self.load_from(ptr, ty, self.size_of(ty).next_power_of_two())
    }

    pub(super) fn round_trip(&mut self) -> Option<Value> {
        let value = self.source(|ty| !fills_bytes(ty)).or_else(|| self.source(|_| true))?;
        let ty = self.ty(value);
        let (slot, align) = self.result_slot(self.size_of(ty));
        self.store_to(slot, value, align)?;
        // Volatile, or the compiler would forward the value.
        let op = Op::Load { ptr: slot, align: Some(align), ordering: None, promises: None };
        let loaded = self.emit_with(ty, op, Flags::VOLATILE)?;
        self.facts_mut(loaded).may_be_poison = self.facts(value).may_be_poison;
        Some(loaded)
    }

    /// A length of at most `most` bytes.
    fn length(&mut self, most: u32) -> Option<Value> {
        let wide = self.theme.target.pointer_int();
        let ty = if self.theme.allows(wide) && self.choices.flip() { wide } else { Type::I32 };
        if self.choices.below(4) < 3 {
            return Some(self.int(ty, most));
        }
        let length = self.index(most);
        self.convert(length, ty)
    }

    pub(super) fn block_operation(&mut self) -> Option<()> {
        let (least, most) = self.choices.weighted(ODDS.block_bytes);
        let size = (self.choices.within(least..=most) as u32).min(ODDS.object_bytes);
        let intrinsic =
            self.choices.pick(&[Intrinsic::Memset, Intrinsic::Memcpy, Intrinsic::Memmove]);
        self.theme.has(intrinsic.feature()).then_some(())?;
        let length = self.length(size)?;
        let destination = self.pointer(Place::new(Contents::Integers, size, 1));
        self.fill(intrinsic, destination, length, size)
    }

    /// Fills `length` bytes, which are at most `size`, with known contents.
    pub fn fill(
        &mut self,
        intrinsic: Intrinsic,
        destination: Value,
        length: Value,
        size: u32,
    ) -> Option<()> {
        let source = match intrinsic {
            Intrinsic::Memset if !self.theme.has(Feature::I8) => return None,
            Intrinsic::Memset if self.choices.flip() => self.known(Type::I8),
            Intrinsic::Memset => self.constant(Type::I8),
            Intrinsic::Memmove => self.pointer(Place::new(Contents::Integers, size, 1)),
            _ => self.pointer(Place::new(Contents::Constants, size, 1)),
        };
        let flags = self.volatility();
        self.effect(intrinsic, &[destination, source, length], flags)
    }
}
