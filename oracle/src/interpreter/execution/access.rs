//! Instructions that touch memory, and the rival thread that shares it.

use phidiff_ir::{Flags, Global, IntPredicate, Intrinsic, Linkage, Ordering, Promises, RmwOp};

use super::lanes::compare;
use super::{Execution, State, promises};
use crate::interpreter::arithmetic::integer;
use crate::interpreter::memory::{Access, Byte, Format, Life, Place};
use crate::interpreter::program::{Register, Step};
use crate::reference::LaneValue::{self, Address, Known};
use crate::reference::{Barrier, BarrierKind, GLOBALS_BASE, Object, Reason};

/// How many bytes one step of the budget allocates, fills or copies.
const BYTES_PER_STEP: u64 = 16;

/// The cell that the rival writes, and what a run has done to it so far.
#[derive(Clone, Copy, Debug)]
pub struct RivalCell {
    /// The offset from the start of global memory.
    pub start: usize,
    pub format: Format,
    pub value: LaneValue,
    /// How many accesses come before the write, if there is one in this run.
    pub writes_after: Option<usize>,
    pub accesses: usize,
    /// Whether some access would race with the write.
    pub is_misused: bool,
}

impl Execution<'_, '_> {
    #[inline]
    fn locate(
        &mut self,
        pointer: LaneValue,
        access: Access,
        ordering: Option<Ordering>,
    ) -> Result<Place, Reason> {
        // An atomic access that is not naturally aligned is not one instruction on any target.
        let align = if ordering.is_some() { access.align.max(access.size) } else { access.align };
        let place = self.state.memory.locate(pointer, Access { align, ..access })?;
        if self.effects.is_some() {
            self.check_access(pointer, access, &place)?;
        }
        if matches!(place, Place::Global(_)) {
            self.latest_fence = None;
            if ordering.is_some_and(|ordering| ordering != Ordering::Unordered) {
                self.note_lasting_access(&place);
            }
        }
        if let (true, Place::Global(range)) = (access.writes, &place) {
            let State { visibility, memory, .. } = &mut *self.state;
            visibility.before_write(memory, range.clone(), self.declared_calls.last_mut());
        }
        if let (Some(rival), Place::Global(range)) = (self.conditions.rival, &place) {
            let cell = rival.start..rival.start + rival.format.size();
            if range.start < cell.end && cell.start < range.end {
                self.let_rival_write();
                // Unordered accesses to one cell need not even keep their own order.
                let races = *range != cell || matches!(ordering, None | Some(Ordering::Unordered));
                let (accesses, is_misused) = (rival.accesses + 1, rival.is_misused || races);
                self.conditions.rival = Some(RivalCell { accesses, is_misused, ..rival });
            }
        }
        Ok(place)
    }

    /// Makes the rival's write, if now is its moment.
    pub(super) fn let_rival_write(&mut self) {
        let is_due = |rival: &RivalCell| rival.writes_after == Some(rival.accesses);
        if let Some(RivalCell { start, format, value, .. }) = self.conditions.rival.filter(is_due) {
            self.state.memory.store(Place::Global(start..start + format.size()), format, &[value]);
        }
    }

    #[inline]
    pub(super) fn load(
        &mut self,
        step: &Step,
        align: u32,
        ordering: Option<Ordering>,
        promises: Option<&Promises>,
    ) -> Result<(), Reason> {
        let format = step.result.format;
        let access = Access { size: format.size() as u64, align: align.into(), writes: false };
        let place = self.locate(self.scalar(step.operands[0]), access, ordering)?;
        let State { memory, registers, .. } = &mut *self.state;
        let lanes = &mut registers[step.result.lanes()];
        memory.load(place, format, lanes);
        promises::enforce(memory, promises, step.result.width(), lanes)
    }

    #[inline]
    pub(super) fn store(
        &mut self,
        step: &Step,
        align: u32,
        ordering: Option<Ordering>,
    ) -> Result<(), Reason> {
        let [value, pointer, _] = step.operands;
        let access = Access { size: value.format.size() as u64, align: align.into(), writes: true };
        let place = self.locate(self.scalar(pointer), access, ordering)?;
        if ordering == Some(Ordering::SeqCst)
            && let Some(global) = self.global_in(&place)
        {
            self.barriers.push(self.barrier(BarrierKind::Store(global.linkage)));
        }
        let State { memory, registers, .. } = &mut *self.state;
        let may_last = self.barriers.last().is_some_and(|last| !last.precedes_lasting_access);
        let before = may_last.then(|| memory.bytes(place.clone()).to_vec());
        memory.store(place.clone(), value.format, &registers[value.lanes()]);
        let is_changed = |pair: (&Byte, &Byte)| matches!(pair, (Byte::Known(old), Byte::Known(new)) if old != new);
        if before.is_some_and(|old| old.iter().zip(memory.bytes(place.clone())).any(is_changed)) {
            self.note_lasting_access(&place);
        }
        Ok(())
    }

    /// Fences with no access to a global between them order no more than one, and may be merged.
    pub(super) fn fence(&mut self, ordering: Ordering) {
        let barrier = self.barrier(BarrierKind::Fence);
        if ordering == Ordering::SeqCst && self.latest_fence.replace(barrier) != Some(barrier) {
            self.barriers.push(barrier);
        }
    }

    fn barrier(&self, kind: BarrierKind) -> Barrier {
        Barrier { declared_calls: self.declared_calls.len(), kind, precedes_lasting_access: false }
    }

    /// Notes an access that an optimiser must keep, if other modules can make one too.
    fn note_lasting_access(&mut self, place: &Place) {
        let is_shared = |global: &Global| global.linkage == Linkage::External && !global.read_only;
        if let Some(last) = self.barriers.len().checked_sub(1)
            && self.global_in(place).is_some_and(is_shared)
        {
            self.barriers[last].precedes_lasting_access = true;
        }
    }

    fn global_in(&self, place: &Place) -> Option<&Global> {
        let Place::Global(offsets) = place else { return None };
        let global = self.state.memory.map.global_at(GLOBALS_BASE + offsets.start as u64)?;
        Some(&self.program.module.globals[global])
    }

    /// Finds the cell of an `atomicrmw` or a `cmpxchg`, and reads it.
    fn read_cell(&mut self, step: &Step) -> Result<(Place, LaneValue), Reason> {
        let [pointer, operand, _] = step.operands;
        let access = Access { size: operand.format.size() as u64, align: 1, writes: true };
        let place = self.locate(self.scalar(pointer), access, Some(Ordering::Monotonic))?;
        let mut old = [LaneValue::Poison];
        self.state.memory.load(place.clone(), operand.format, &mut old);
        self.set_scalar(step.result, old[0]);
        Ok((place, old[0]))
    }

    pub(super) fn read_modify_write(&mut self, step: &Step, op: RmwOp) -> Result<(), Reason> {
        let (place, old) = self.read_cell(step)?;
        let operand = step.operands[1];
        let new = integer::read_modify_write(op, operand.width(), old, self.scalar(operand));
        self.state.memory.store(place, operand.format, &[new]);
        Ok(())
    }

    pub(super) fn compare_exchange(&mut self, step: &Step) -> Result<(), Reason> {
        let (place, old) = self.read_cell(step)?;
        let [_, expected, new] = step.operands;
        let (memory, width) = (&self.state.memory, new.width());
        let mut succeeds =
            compare(memory, IntPredicate::Eq, Flags::empty(), width, old, self.scalar(expected));
        if succeeds == LaneValue::Poison {
            return Err(Reason::UnknownBranch);
        }
        if succeeds == Known(1) && step.flags.contains(Flags::WEAK) {
            let fails = self.conditions.fails_spuriously && self.weak_matches.is_multiple_of(2);
            self.weak_matches += 1;
            succeeds = LaneValue::from_bool(!fails);
        }
        if succeeds != Known(0) {
            let stored = integer::select(succeeds, self.scalar(new), old);
            self.state.memory.store(place, new.format, &[stored]);
        }
        self.state.registers[step.result.start as usize + 1] = succeeds;
        Ok(())
    }

    /// A length or a count. One too large for any object is as good as another.
    fn amount(&self, register: Register) -> Result<u64, Reason> {
        let amount = self.scalar(register).bits().ok_or(Reason::UnknownAddress)?;
        Ok(amount.try_into().unwrap_or(u64::MAX))
    }

    /// `memcpy`, `memmove` or `memset`. The C functions return their destination.
    pub(super) fn block_operation(
        &mut self,
        step: &Step,
        intrinsic: Intrinsic,
    ) -> Result<(), Reason> {
        let [destination, source] = [0, 1].map(|operand| self.scalar(step.operands[operand]));
        let size = self.amount(step.operands[2])?;
        self.state.registers[step.result.lanes()].fill(destination);
        if size == 0 {
            let is_defined = |lane| matches!(lane, Known(_) | Address { .. });
            let is_sound =
                is_defined(destination) && (intrinsic == Intrinsic::Memset || is_defined(source));
            return if is_sound { Ok(()) } else { Err(Reason::UnknownAddress) };
        }
        self.state.memory.stack.seal_frame(step.flags.contains(Flags::TAIL));
        let destination =
            self.locate(destination, Access { size, align: 1, writes: true }, None)?;
        self.spend(size / BYTES_PER_STEP)?;
        if intrinsic == Intrinsic::Memset {
            let fill = match source.number() {
                Known(bits) => Byte::Known(bits as u8),
                LaneValue::Poison => Byte::Poison,
                _ => Byte::ARBITRARY,
            };
            self.state.memory.bytes_mut(destination).0.fill(fill);
        } else {
            let source = self.locate(source, Access { size, align: 1, writes: false }, None)?;
            if intrinsic == Intrinsic::Memcpy && overlap_partly(&destination, &source) {
                return Err(Reason::Overlap);
            }
            let State { memory, copied_bytes, .. } = &mut *self.state;
            memory.bytes(source).clone_into(copied_bytes);
            memory.bytes_mut(destination).0.copy_from_slice(copied_bytes);
        }
        self.state.memory.stack.seal_frame(false);
        Ok(())
    }

    pub(super) fn alloca(
        &mut self,
        step: &Step,
        size: u64,
        align: u32,
        life: Life,
    ) -> Result<(), Reason> {
        let count = step.operands[0];
        let count = if count.lanes().is_empty() { 1 } else { self.amount(count)? };
        let size = size.saturating_mul(count);
        let id = self.state.memory.stack.allocate(size, align, life)?;
        self.set_scalar(step.result, Address { object: Object::Stack(id), bits: 0 });
        self.spend(size / BYTES_PER_STEP)
    }

    pub(super) fn save_stack(&mut self, step: &Step) -> Result<(), Reason> {
        self.alloca(step, 0, 1, Life::Position)
    }

    /// The stack object whose start the first operand is.
    fn stack_operand(&self, step: &Step) -> Result<u32, Reason> {
        match self.scalar(step.operands[0]) {
            Address { object: Object::Stack(id), bits: 0 } => Ok(id),
            _ => Err(Reason::UnknownAddress),
        }
    }

    pub(super) fn restore_stack(&mut self, step: &Step) -> Result<(), Reason> {
        let position = self.stack_operand(step)?;
        self.state.memory.stack.restore(position)
    }

    pub(super) fn mark_lifetime(&mut self, step: &Step, life: Life) -> Result<(), Reason> {
        let id = self.stack_operand(step)?;
        self.state.memory.stack.set_life(id, life)?;
        self.spend(u64::from(self.state.memory.stack.object(id).size) / BYTES_PER_STEP)
    }
}

/// `memcpy` may copy a range onto itself, but not onto a part of itself.
fn overlap_partly(a: &Place, b: &Place) -> bool {
    match (a, b) {
        (Place::Global(a), Place::Global(b)) | (Place::Stack(a), Place::Stack(b)) => {
            a != b && a.start < b.end && b.start < a.end
        }
        _ => false,
    }
}
