//! Atomic accesses, and the cell that a rival thread writes.

use phidiff_ir::Ordering::{self, *};
use phidiff_ir::{
    Feature, Flags, Initializer, IntPredicate, Op, PAIR_FLAG, PAIR_VALUE, Rival, RmwOp, Type, Value,
};
use strum::VariantArray;

use crate::builder::Builder;
use crate::objects::{Contents, Place};
use crate::odds::ODDS;

/// A cell that is fit for atomic access.
#[derive(Clone, Copy)]
pub struct Cell {
    pub ptr: Value,
    pub ty: Type,
}

impl Builder<'_> {
    fn ordering(&mut self, options: &[Ordering]) -> Ordering {
        let ordering = if self.choices.flip() { self.choices.pick(options) } else { SeqCst };
        if ordering > Monotonic || self.theme.has(Feature::RelaxedOrderings) {
            ordering
        } else {
            SeqCst
        }
    }

    fn atomic_type(&mut self) -> Type {
        let ty = self.machine_int();
        if self.theme.has(Feature::WideAtomics | Feature::I128) && self.choices.below(10) == 9 {
            Type::I128
        } else if self.size_of(ty) >= 4 || self.theme.has(Feature::NarrowAtomics) {
            ty
        } else {
            Type::I32
        }
    }

    /// Gives the case's rival, if it has one, a cell of its own.
    pub fn invite_rival(&mut self) {
        if self.theme.has(Feature::Rival | Feature::Atomics) {
            let ty = Some(self.atomic_type()).filter(|ty| *ty != Type::I128).unwrap_or(Type::I32);
            let (before, value) = (self.choices.datum(ty), self.choices.datum(ty));
            let global = self.add_global("shared", ty, Initializer::Value(before));
            self.program.objects.rival = Some(Rival { global, offset: 0, value });
        }
    }

    pub fn cell(&mut self) -> Cell {
        if let Some(Rival { global, ref value, .. }) = self.program.objects.rival
            && self.choices.below(3) < 2
        {
            return Cell { ty: value.ty, ptr: self.address_in(global, 0) };
        }
        let ty = self.atomic_type();
        let size = self.size_of(ty);
        Cell { ptr: self.pointer(Place::new(Contents::Integers, size, size)), ty }
    }

    pub fn atomic_load(&mut self, Cell { ptr, ty }: Cell) -> Option<Value> {
        let ordering = Some(self.ordering(&[Unordered, Monotonic, Acquire]));
        let (align, flags) = (Some(self.size_of(ty)), self.volatility());
        self.emit_with(ty, Op::Load { ptr, align, ordering, promises: None }, flags)
    }

    fn atomic_store(&mut self, Cell { ptr, ty }: Cell) -> Option<()> {
        let value = self.known(ty);
        let ordering = Some(self.ordering(&[Unordered, Monotonic, Release]));
        let (align, flags) = (Some(self.size_of(ty)), self.volatility());
        self.emit_void(Op::Store { value, ptr, align, ordering }, flags)
    }

    pub(super) fn atomic(&mut self) -> Option<()> {
        match self.choices.below(16) {
            0..8 => self.read_modify_write(),
            8 | 9 => self.exchange_condition().map(drop),
            10 => {
                let (pair, _) = self.lone_exchange()?;
                self.field(pair, PAIR_VALUE)?;
                self.choices.flip().then(|| self.field(pair, PAIR_FLAG))?.map(drop)
            }
            11 => {
                let ordering = self.ordering(&[Acquire, Release, AcqRel]);
                self.emit_void(Op::Fence(ordering), Flags::empty())
            }
            _ => {
                let cell = self.float_cell().unwrap_or_else(|| self.cell());
                if self.choices.flip() {
                    self.atomic_store(cell)
                } else {
                    self.atomic_load(cell).map(drop)
                }
            }
        }
    }

    fn float_cell(&mut self) -> Option<Cell> {
        (self.theme.has(Feature::NonIntegerAtomics) && self.choices.flip()).then_some(())?;
        let ty = self.palette_type(|ty| ty.is_scalar() && ty.is_float())?;
        let size = self.size_of(ty);
        Some(Cell { ptr: self.pointer(Place::new(Contents::Floats(ty.element()), size, size)), ty })
    }

    fn read_modify_write(&mut self) -> Option<()> {
        self.theme.has(Feature::AtomicRmw).then_some(())?;
        let Cell { ptr, ty } = self.cell();
        let value = self.known(ty);
        let (ordering, flags) =
            (self.ordering(&[Monotonic, Acquire, Release, AcqRel]), self.volatility());
        let old = (0..4).find_map(|_| {
            // Programs mostly count and swap, and targets have instructions of their own for that.
            let common = [RmwOp::Add, RmwOp::Sub, RmwOp::Xchg];
            let ops = self.choices.pick(&[RmwOp::VARIANTS, RmwOp::VARIANTS, &common]);
            let op = self.choices.pick(ops);
            self.emit_with(ty, Op::AtomicRmw { op, ptr, value, ordering }, flags)
        })?;
        if self.choices.chance(ODDS.discarded_result) {
            self.discard(old);
            // The operand stays live, although the instruction may write to its register.
            let partner = self.partner(value);
            self.merge(value, partner);
        } else if self.choices.below(3) == 2 {
            // A result that is only tested may come from the flags.
            let other = if self.choices.flip() { value } else { self.constant(ty) };
            self.compare(old, other, Flags::empty());
        }
        Some(())
    }

    pub fn exchange(
        &mut self,
        Cell { ptr, ty }: Cell,
        expected: Value,
        new: Value,
        flags: Flags,
    ) -> Option<Value> {
        // Before LLVM 13, the order on failure may not be the stronger.
        let failure = self.ordering(&[Monotonic, Acquire]);
        let success = match failure {
            Monotonic => self.ordering(&[Monotonic, Acquire, Release, AcqRel]),
            Acquire => self.ordering(&[Acquire, AcqRel]),
            _ => SeqCst,
        };
        self.emit_with(ty.paired(), Op::CmpXchg { ptr, expected, new, success, failure }, flags)
    }

    /// One `cmpxchg` that succeeds on some inputs, and the value that it expected.
    fn lone_exchange(&mut self) -> Option<(Value, Value)> {
        self.theme.has(Feature::Cmpxchg | Feature::Atomics).then_some(())?;
        let cell = self.cell();
        let new = self.known(cell.ty);
        let expected = self.likely_contents(cell).unwrap_or_else(|| self.known(cell.ty));
        let flags = self.volatility();
        Some((self.exchange(cell, expected, new, flags)?, expected))
    }

    /// What the cell holds on about half of the inputs.
    pub fn likely_contents(&mut self, cell: Cell) -> Option<Value> {
        let (guess, condition) = (self.known(cell.ty), self.bit_test());
        match self.choices.below(4) {
            0 => None,
            1 => {
                let other = self.constant(cell.ty);
                let (ptr, value) = (cell.ptr, self.select(condition, guess, other)?);
                let (align, ordering) =
                    (Some(self.size_of(cell.ty)), Some(self.ordering(&[Release])));
                self.emit_void(Op::Store { value, ptr, align, ordering }, Flags::empty())?;
                Some(guess)
            }
            _ => {
                let held = self.atomic_load(cell)?;
                self.select(condition, held, guess)
            }
        }
    }

    /// Whether an exchange succeeded, by its flag or by a compare; and the old value.
    pub fn exchange_outcome(
        &mut self,
        pair: Value,
        expected: Value,
        predicate: IntPredicate,
    ) -> Option<(Value, Value)> {
        let old = self.field(pair, PAIR_VALUE)?;
        if predicate == IntPredicate::Eq && self.choices.below(3) == 2 {
            return Some((self.field(pair, PAIR_FLAG)?, old));
        }
        let (lhs, rhs) = self.choices.either_order(old, expected);
        Some((self.test(predicate, lhs, rhs), old))
    }

    /// A condition on the result of one `cmpxchg`.
    pub fn exchange_condition(&mut self) -> Option<Value> {
        let (pair, expected) = self.lone_exchange()?;
        let other = self.choices.pick(IntPredicate::VARIANTS);
        let predicate = self.choices.pick(&[IntPredicate::Eq, other]);
        Some(self.exchange_outcome(pair, expected, predicate)?.0)
    }
}
