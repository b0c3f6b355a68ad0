//! The harness: the caller of the code under test, and every function that it calls.
//!
//! The interpreter has already said what each call does: which declared functions it calls, with
//! which arguments, and what it returns. So all that the harness will do is known before the code
//! runs. [`plan`] writes that down as a list of [`HarnessStep`]s, with each value in the register or stack
//! slot that the target's convention gives it. For `i32 @f(i32 7)` that calls `@g(i32 8)`:
//!
//! ```text
//! Start      fill the registers and stack with noise, and set the return address
//! Write      7, in the first argument's slot
//! RunTo      the address of @g
//! Expect     an aligned stack, default modes, and 8 in the first argument's slot
//! Leave      return from @g, with new noise in all that a callee may change
//! Write      the result of @g
//! RunTo      the return address
//! Expect     the stack pointer, the preserved registers and the result
//! Snapshot   copy out the globals
//! ```
//!
//! [`run`] carries the steps out on a [`Processor`], and stops at the first that fails. The return
//! address and the functions that the code does not define are *exits*: addresses at which the
//! processor hands control back. Calls to the run-time library are the compiler's own choice, so
//! they are not in the list, and are served as they come.
//!
//! The harness gives no more than the convention promises: every other bit is [`noise`]. Every
//! engine runs this same code, so all share one convention and one set of checks. It also runs in
//! the native worker, a forked process, so it must not allocate or lock.

mod budget;
pub mod noise;
pub mod plan;
pub mod registers;
pub mod signals;
pub mod step;

use phidiff_ir::Type;
use phidiff_oracle::{GLOBALS_BASE, MAX_ESCAPED, StackAddress, VisibleWord};

use self::noise::Noise;
use self::registers::{CANONICAL_NAN, Registers, extend, low_bits};
use self::signals::Signals;
use self::step::{Expected, FailedStep, Found, HarnessStep};
use crate::Abi;
use crate::address_space::{DATA, Exit, PAGE, STACK, page_of};
use crate::exec::{Cause, Fault, GuestMemory};
use crate::library::{FunctionKind, LIBRARY, LibraryFunction, MAX_PARAMS};
use crate::targets::x86::X87;
use crate::targets::{Cursor, Isa, Placement, Slot};

/// How much of the stack below its return address a callee spoils.
const DEAD_STACK: u64 = 256;

/// What differs between executors.
pub trait Processor {
    /// Forgets the last run, and allows the next about `budget` blocks.
    fn start(&mut self, budget: u64, signals: Signals);

    /// Runs until the code reaches an exit or faults, and updates the registers. After a fault only
    /// the program counter is meaningful.
    fn resume(&mut self, registers: &mut Registers) -> Result<(), Fault>;

    /// How many barriers have run since this was last asked, if the processor can tell.
    fn take_barriers(&mut self) -> Option<u64>;
}

/// The target and the memory that the steps apply to.
#[derive(Clone, Copy)]
pub struct Guest<'a> {
    pub isa: &'a Isa,
    pub memory: &'a GuestMemory,
    /// The contents that each run's data starts with.
    pub data: &'a [u8],
}

/// Carries out `steps` up to the first that fails. Each snapshot fills the next `guest.data.len()` bytes
/// of `snapshots`.
pub fn run(
    processor: &mut impl Processor,
    guest: Guest,
    steps: &[HarnessStep],
    snapshots: &mut [u8],
) -> Result<(), FailedStep> {
    let mut harness =
        Harness { guest, processor, registers: Registers::default(), call: CallState::default() };
    let mut snapshots = snapshots.chunks_exact_mut(guest.data.len());
    for (index, step) in steps.iter().enumerate() {
        let done = harness.step(step, &mut snapshots);
        done.map_err(|found| FailedStep { step: index, pc: harness.registers.pc, found })?;
    }
    Ok(())
}

/// The state of the call under test.
#[derive(Default)]
struct CallState {
    noise: Noise,
    budget: u64,
    /// How many calls the code has made to the harness.
    calls: u64,
    library_barriers: u64,
    reserved_ints: u32,
    /// What [`Slot::Stack`] is relative to.
    frame: u64,
    entry_frame: u64,
    /// What [`Slot::Pointee`] is relative to.
    pointee: u64,
    /// Where each stack object that has escaped starts.
    objects: [u64; MAX_ESCAPED],
}

struct Harness<'a, P> {
    guest: Guest<'a>,
    processor: &'a mut P,
    registers: Registers,
    call: CallState,
}

impl<P: Processor> Harness<'_, P> {
    fn step<'s>(
        &mut self,
        step: &HarnessStep,
        snapshots: &mut impl Iterator<Item = &'s mut [u8]>,
    ) -> Result<(), Found> {
        match *step {
            HarnessStep::Start { noise, entry, stack_pointer, budget, signals } => {
                self.processor.start(budget, signals);
                self.start(noise, entry.into(), stack_pointer.into(), budget)?;
            }
            HarnessStep::Protect { start, end } => {
                let protected = self.guest.memory.protect(start.into()..end.into());
                protected.expect("a process may have a few more mappings");
            }
            HarnessStep::Reserve(registers) => self.call.reserved_ints = registers,
            HarnessStep::Write { slot, bits, value } => self.write(slot, bits.into(), value)?,
            HarnessStep::Point(address) => self.call.pointee = address.into(),
            HarnessStep::PointAt(object) => self.call.pointee = self.start_of(object),
            HarnessStep::Locate { slot, address } => self.locate(slot, address)?,
            HarnessStep::Follow(slot) => self.follow(slot)?,
            HarnessStep::RunTo { exit } => {
                self.run_to_exit()?;
                require(self.registers.pc == u64::from(exit), self.registers.pc)?;
            }
            HarnessStep::RunToTrap => self.run_to_trap()?,
            HarnessStep::Expect { slot, bits, value, .. } => {
                let actual = self.read(slot, bits.into())?;
                require(allows(value, bits, actual), actual)?;
            }
            HarnessStep::ExpectVisible(VisibleWord { known: 0, .. }) => {}
            HarnessStep::ExpectVisible(VisibleWord { object, offset, bits, known }) => {
                let address = self.start_of(object).wrapping_add(offset.into());
                // The word lists bytes from the lowest bits up, whatever the byte order.
                let mut bytes = [0; 8];
                self.guest.memory.read(address, &mut bytes)?;
                let actual = u64::from_le_bytes(bytes);
                require(actual & known == bits, actual)?;
            }
            HarnessStep::ExpectIntact { start, end } => {
                self.expect_intact(start.into(), end.into())?
            }
            HarnessStep::ExpectBarriers(least) => {
                if let Some(count) = self.processor.take_barriers() {
                    let count = count + self.call.library_barriers;
                    require(count >= least.into(), count)?;
                }
            }
            HarnessStep::Leave { argument_bytes } => self.leave(argument_bytes.into())?,
            HarnessStep::Snapshot => {
                let snapshot = snapshots.next().expect("there is room for each snapshot");
                self.guest.memory.read(DATA.start, snapshot)?;
            }
        }
        Ok(())
    }

    fn start(&mut self, noise: Noise, entry: u64, frame: u64, budget: u64) -> Result<(), Fault> {
        let Guest { isa, memory, data } = self.guest;
        self.call = CallState { noise, budget, frame, entry_frame: frame, ..CallState::default() };
        memory.reset(data, noise.starting_at(frame))?;
        self.registers.scramble_all(isa, noise.registers(0));
        self.registers.ints[usize::from(isa.stack_pointer)] = frame;
        self.registers.pc = entry;
        self.write(isa.return_address, isa.word_bits(), Exit::Return.address())
    }

    /// Runs until the code reaches an exit other than the library's.
    fn run_to_exit(&mut self) -> Result<(), Fault> {
        let isa = self.guest.isa;
        self.processor.take_barriers();
        self.call.library_barriers = 0;
        loop {
            self.processor.resume(&mut self.registers)?;
            self.call.frame = self.read(Slot::Int(isa.stack_pointer), isa.word_bits())?;
            match Exit::at(self.registers.pc) {
                Some(Exit::Library(index)) => {
                    self.serve(LIBRARY.get(index).ok_or(Cause::Fetch)?)?
                }
                Some(Exit::Declared(_)) => return Ok(()),
                Some(Exit::Return) => {
                    self.call.frame = self.call.entry_frame;
                    return Ok(());
                }
                None => return Err(Cause::Fetch.into()),
            }
        }
    }

    fn run_to_trap(&mut self) -> Result<(), Found> {
        let Err(fault) = self.run_to_exit() else { return Err(Found::Value(self.registers.pc)) };
        let mut instruction = [0; 4];
        let is_trap = fault.cause == Cause::Instruction
            && self.guest.memory.read(self.registers.pc, &mut instruction).is_ok()
            && (self.guest.isa.instructions.is_trap)(&instruction);
        if is_trap { Ok(()) } else { Err(fault.into()) }
    }

    fn start_of(&self, object: Option<u8>) -> u64 {
        object.map_or(GLOBALS_BASE, |object| self.call.objects[usize::from(object)])
    }

    /// Fails with where the object would start. An address outside the stack is left to fail at the
    /// object's words, which say more.
    fn locate(&mut self, slot: Slot, address: StackAddress) -> Result<(), Found> {
        let pointer = self.read(slot, self.guest.isa.word_bits()).unwrap_or_default();
        let start = pointer.wrapping_sub(address.offset.into());
        let known = std::mem::replace(&mut self.call.objects[usize::from(address.object)], start);
        let is_aligned = !STACK.contains(&start) || start.is_multiple_of(address.align.into());
        require(if address.is_new { is_aligned } else { start == known }, start)
    }

    fn expect_intact(&self, mut start: u64, end: u64) -> Result<(), Found> {
        while start < end {
            let stop = end.min(page_of(start) + PAGE);
            if let Some(address) = self.guest.memory.first_disturbed(start..stop)? {
                return Err(Found::Value(address));
            }
            start = stop;
        }
        Ok(())
    }

    fn serve(&mut self, routine: &LibraryFunction) -> Result<(), Fault> {
        let isa = self.guest.isa;
        // A processor that is timed, not counted, is charged nothing for the library's work.
        self.call.budget = self.call.budget.checked_sub(1).ok_or(Cause::Runaway)?;
        if self.registers.x87.depth != 0 {
            return Err(Cause::X87InUse.into());
        }
        if self.registers.modes != isa.modes.default {
            return Err(Cause::ChangedModes.into());
        }
        // A probe is called from the middle of a prologue.
        if routine.kind != FunctionKind::StackProbe
            && self.call.frame & (isa.stack_align - 1) != isa.stack_residue()
        {
            return Err(Cause::MisalignedStack.into());
        }
        let mut cursor = Cursor::new(isa, Abi::C);
        let result = routine.result.map(|ty| (ty, (isa.result)(&mut cursor, ty)));
        let popped = cursor.stack_bytes;
        let mut args = [0; MAX_PARAMS];
        for (arg, ty) in args.iter_mut().zip(&routine.params) {
            *arg = self.read_number((isa.argument)(&mut cursor, *ty), *ty)?;
        }
        let value = (routine.body)(args, self.guest.memory)?;
        if let Some((_, Placement::Behind { pointer, .. })) = result {
            self.follow(pointer)?;
        }
        match routine.kind {
            FunctionKind::StackProbe => self.pop_return_address()?,
            FunctionKind::Ordinary | FunctionKind::Atomic => {
                self.leave(cursor.stack_bytes.into())?
            }
        }
        self.call.library_barriers += u64::from(routine.kind == FunctionKind::Atomic);
        self.move_stack_pointer(popped);
        result.map_or(Ok(()), |(ty, placement)| self.write_number(placement, ty, value))
    }

    fn read_number(&self, placement: Placement, ty: Type) -> Result<u128, Fault> {
        let half = |half, bits| self.read(placement.lane(half, 2), bits).map(u128::from);
        let bits = self.guest.isa.target.bits(ty);
        match self.guest.isa.nan_box(placement.lane(0, 2), bits) {
            // An `undef` argument need not be boxed, so this is no fault in itself.
            Some(upper) if self.read(upper, 32)? != low_bits(32) => Ok(CANONICAL_NAN.into()),
            _ if bits == 128 => Ok(half(0, 64)? | half(1, 64)? << 64),
            _ => half(0, bits),
        }
    }

    fn write_number(&mut self, placement: Placement, ty: Type, value: u128) -> Result<(), Fault> {
        let isa = self.guest.isa;
        let (slot, bits) = (placement.lane(0, 2), isa.target.bits(ty));
        match ty {
            Type::I128 => {
                self.write(slot, 64, value as u64)?;
                self.write(placement.lane(1, 2), 64, (value >> 64) as u64)
            }
            Type::I8 | Type::I16 | Type::I32 => self.write(
                slot,
                isa.extension.of_result.max(bits),
                extend(value as u64, bits, isa.extension.library),
            ),
            _ => self.write(slot, bits, value as u64),
        }
    }

    fn leave(&mut self, argument_bytes: u64) -> Result<(), Fault> {
        let isa = self.guest.isa;
        self.pop_return_address()?;
        self.call.calls += 1;
        let noise = self.call.noise.registers(self.call.calls);
        let spoiled = DEAD_STACK + u64::from(isa.pushed_bytes()) + argument_bytes;
        let spoiled = &noise.stack()[..noise.stack().len().min(spoiled as usize)];
        self.guest.memory.write(self.call.frame.wrapping_sub(DEAD_STACK), spoiled)?;
        self.registers.scramble_scratch(isa, noise, self.call.reserved_ints);
        Ok(())
    }

    fn pop_return_address(&mut self) -> Result<(), Fault> {
        let isa = self.guest.isa;
        self.registers.pc = self.read(isa.return_address, isa.word_bits())?;
        self.move_stack_pointer(isa.pushed_bytes());
        Ok(())
    }

    fn move_stack_pointer(&mut self, bytes: u32) {
        let stack_pointer = &mut self.registers.ints[usize::from(self.guest.isa.stack_pointer)];
        *stack_pointer = stack_pointer.wrapping_add(bytes.into());
    }

    fn follow(&mut self, slot: Slot) -> Result<(), Fault> {
        self.call.pointee = self.read(slot, self.guest.isa.word_bits())?;
        Ok(())
    }

    fn read(&self, slot: Slot, bits: u32) -> Result<u64, Fault> {
        let Registers { ints, vectors, x87, modes, .. } = &self.registers;
        let load = |base: u64, offset: u32| {
            self.guest.memory.load(base.wrapping_add(offset.into()), bits.div_ceil(8) as usize)
        };
        let value = match slot {
            Slot::Int(register) => ints[usize::from(register)],
            Slot::Vector { register, byte } => {
                (vectors[usize::from(register)] >> (8 * byte)) as u64
            }
            Slot::Stack(offset) => load(self.call.frame, offset)? as u64,
            Slot::Pointee(offset) => load(self.call.pointee, offset)? as u64,
            Slot::EdxEax => ints[2] << 32 | ints[0] & low_bits(32),
            Slot::X87Top => x87.top_as(bits),
            Slot::X87Excess(width) => x87.has_excess(width.into()).into(),
            Slot::X87Depth => x87.depth.into(),
            Slot::Modes => *modes,
        };
        Ok(value & low_bits(bits))
    }

    fn write(&mut self, slot: Slot, bits: u32, value: u64) -> Result<(), Fault> {
        let merged = |old: u128, shift: u8| {
            let mask = u128::from(low_bits(bits)) << shift;
            old & !mask | u128::from(value) << shift & mask
        };
        let store = |base: u64, offset: u32| {
            let (address, size) = (base.wrapping_add(offset.into()), bits.div_ceil(8) as usize);
            let old =
                if bits.is_multiple_of(8) { 0 } else { self.guest.memory.load(address, size)? };
            self.guest.memory.store(address, size, merged(old, 0))
        };
        let Registers { ints, vectors, x87, .. } = &mut self.registers;
        match slot {
            Slot::Int(register) => {
                let int = &mut ints[usize::from(register)];
                *int = merged((*int).into(), 0) as u64;
            }
            Slot::Vector { register, byte } => {
                let vector = &mut vectors[usize::from(register)];
                *vector = merged(*vector, 8 * byte);
                if self.guest.isa.nan_box(slot, bits).is_some() {
                    *vector |= u128::from(u32::MAX) << 32;
                }
            }
            Slot::Stack(offset) => store(self.call.frame, offset)?,
            Slot::Pointee(offset) => store(self.call.pointee, offset)?,
            Slot::EdxEax => (ints[2], ints[0]) = (value >> 32, value),
            Slot::X87Top => *x87 = X87::holding(value, bits),
            Slot::X87Excess(_) | Slot::X87Depth | Slot::Modes => {
                unreachable!("no convention passes a value in {slot:?}")
            }
        }
        Ok(())
    }
}

fn allows(expected: Expected, bits: u8, actual: u64) -> bool {
    match expected {
        Expected::Bits(expected) => expected == actual,
        Expected::Nan if bits == 32 => f32::from_bits(actual as u32).is_nan(),
        Expected::Nan => f64::from_bits(actual).is_nan(),
    }
}

fn require(holds: bool, found: u64) -> Result<(), Found> {
    if holds { Ok(()) } else { Err(Found::Value(found)) }
}
