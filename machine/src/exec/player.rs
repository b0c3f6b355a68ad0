//! Plays a script on a processor, real or emulated.
//!
//! This also runs in the native worker, a forked process, so it must not allocate or lock.

use phidiff_ir::Type;
use phidiff_oracle::VisibleWord;

use super::noise::Noise;
use super::registers::{CANONICAL_NAN, Registers, extend, low_bits};
use super::script::{Expected, Found, Miss, Step};
use super::signals::Signals;
use super::{Cause, Fault, GuestMemory};
use crate::Abi;
use crate::address_space::{DATA, Exit, PAGE, page_of};
use crate::library::{LIBRARY, MAX_PARAMS, Manner, Routine};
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

/// What a script is played against.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub isa: &'a Isa,
    pub memory: &'a GuestMemory,
    /// The contents that each run's data starts with.
    pub data: &'a [u8],
}

/// Plays `steps` up to the first that fails. Each snapshot fills the next `stage.data.len()` bytes
/// of `snapshots`.
pub fn play(
    processor: &mut impl Processor,
    stage: Stage,
    steps: &[Step],
    snapshots: &mut [u8],
) -> Result<(), Miss> {
    let mut player =
        Player { stage, processor, registers: Registers::default(), run: Run::default() };
    let mut snapshots = snapshots.chunks_exact_mut(stage.data.len());
    for (index, step) in steps.iter().enumerate() {
        let played = player.step(step, &mut snapshots);
        played.map_err(|found| Miss { step: index, pc: player.registers.pc, found })?;
    }
    Ok(())
}

/// The state of the call under test.
#[derive(Default)]
struct Run {
    noise: Noise,
    budget: u64,
    /// How many calls the code has made to the harness.
    calls: u64,
    library_barriers: u64,
    /// What [`Slot::Stack`] is relative to.
    frame: u64,
    entry_frame: u64,
    /// What [`Slot::Pointee`] is relative to.
    pointee: u64,
}

struct Player<'a, P> {
    stage: Stage<'a>,
    processor: &'a mut P,
    registers: Registers,
    run: Run,
}

impl<P: Processor> Player<'_, P> {
    fn step<'s>(
        &mut self,
        step: &Step,
        snapshots: &mut impl Iterator<Item = &'s mut [u8]>,
    ) -> Result<(), Found> {
        match *step {
            Step::Start { noise, entry, stack_pointer, budget, signals } => {
                self.processor.start(budget, signals);
                self.start(noise, entry.into(), stack_pointer.into(), budget)?;
            }
            Step::Write { slot, bits, value } => self.write(slot, bits.into(), value)?,
            Step::Point(address) => self.run.pointee = address.into(),
            Step::Follow(slot) => self.follow(slot)?,
            Step::RunTo { exit } => {
                self.run()?;
                require(self.registers.pc == u64::from(exit), self.registers.pc)?;
            }
            Step::RunToTrap => self.run_to_trap()?,
            Step::Expect { slot, bits, value, .. } => {
                let actual = self.read(slot, bits.into())?;
                require(allows(value, bits, actual), actual)?;
            }
            Step::ExpectVisible(VisibleWord { known: 0, .. }) => {}
            Step::ExpectVisible(VisibleWord { offset, bits, known, .. }) => {
                let address = self.run.pointee.wrapping_add_signed(offset.into());
                // The word lists bytes from the lowest bits up, whatever the byte order.
                let mut bytes = [0; 8];
                self.stage.memory.read(address, &mut bytes)?;
                let actual = u64::from_le_bytes(bytes);
                require(actual & known == bits, actual)?;
            }
            Step::ExpectIntact { start, end } => self.expect_intact(start.into(), end.into())?,
            Step::ExpectBarriers(least) => {
                if let Some(count) = self.processor.take_barriers() {
                    let count = count + self.run.library_barriers;
                    require(count >= least.into(), count)?;
                }
            }
            Step::Leave { argument_bytes } => self.leave(argument_bytes.into())?,
            Step::Snapshot => {
                let snapshot = snapshots.next().expect("there is room for each snapshot");
                self.stage.memory.read(DATA.start, snapshot)?;
            }
        }
        Ok(())
    }

    fn start(&mut self, noise: Noise, entry: u64, frame: u64, budget: u64) -> Result<(), Fault> {
        let Stage { isa, memory, data } = self.stage;
        self.run = Run { noise, budget, frame, entry_frame: frame, ..Run::default() };
        memory.reset(data, noise.starting_at(frame))?;
        self.registers.scramble_all(isa, noise.registers(0));
        self.registers.ints[usize::from(isa.stack_pointer)] = frame;
        self.registers.pc = entry;
        self.write(isa.return_address, isa.word_bits(), Exit::Return.address())
    }

    /// Runs until the code reaches an exit other than the library's.
    fn run(&mut self) -> Result<(), Fault> {
        let isa = self.stage.isa;
        self.processor.take_barriers();
        self.run.library_barriers = 0;
        loop {
            self.processor.resume(&mut self.registers)?;
            self.run.frame = self.read(Slot::Int(isa.stack_pointer), isa.word_bits())?;
            match Exit::at(self.registers.pc) {
                Some(Exit::Library(index)) => {
                    self.serve(LIBRARY.get(index).ok_or(Cause::Fetch)?)?
                }
                Some(Exit::Outside(_)) => return Ok(()),
                Some(Exit::Return) => {
                    self.run.frame = self.run.entry_frame;
                    return Ok(());
                }
                None => return Err(Cause::Fetch.into()),
            }
        }
    }

    fn run_to_trap(&mut self) -> Result<(), Found> {
        let Err(fault) = self.run() else { return Err(Found::Value(self.registers.pc)) };
        let mut instruction = [0; 4];
        let is_trap = fault.cause == Cause::Instruction
            && self.stage.memory.read(self.registers.pc, &mut instruction).is_ok()
            && (self.stage.isa.instructions.is_trap)(&instruction);
        if is_trap { Ok(()) } else { Err(fault.into()) }
    }

    fn expect_intact(&self, mut start: u64, end: u64) -> Result<(), Found> {
        while start < end {
            let stop = end.min(page_of(start) + PAGE);
            if let Some(address) = self.stage.memory.first_disturbed(start..stop)? {
                return Err(Found::Value(address));
            }
            start = stop;
        }
        Ok(())
    }

    fn serve(&mut self, routine: &Routine) -> Result<(), Fault> {
        let isa = self.stage.isa;
        // A processor that is timed, not counted, is charged nothing for the library's work.
        self.run.budget = self.run.budget.checked_sub(1).ok_or(Cause::Runaway)?;
        if self.registers.x87.depth != 0 {
            return Err(Cause::X87InUse.into());
        }
        if self.registers.modes != isa.modes.default {
            return Err(Cause::ChangedModes.into());
        }
        // A probe is called from the middle of a prologue.
        if routine.manner != Manner::StackProbe
            && self.run.frame & (isa.stack_align - 1) != isa.stack_residue()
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
        let value = (routine.body)(args, self.stage.memory)?;
        if let Some((_, Placement::Behind { pointer, .. })) = result {
            self.follow(pointer)?;
        }
        match routine.manner {
            Manner::StackProbe => self.pop_return_address()?,
            Manner::Ordinary | Manner::Atomic => self.leave(cursor.stack_bytes.into())?,
        }
        self.run.library_barriers += u64::from(routine.manner == Manner::Atomic);
        self.move_stack_pointer(popped);
        result.map_or(Ok(()), |(ty, placement)| self.write_number(placement, ty, value))
    }

    fn read_number(&self, placement: Placement, ty: Type) -> Result<u128, Fault> {
        let half = |half, bits| self.read(placement.lane(half, 2), bits).map(u128::from);
        let bits = self.stage.isa.target.bits(ty);
        match self.stage.isa.nan_box(placement.lane(0, 2), bits) {
            // An `undef` argument need not be boxed, so this is no fault in itself.
            Some(upper) if self.read(upper, 32)? != low_bits(32) => Ok(CANONICAL_NAN.into()),
            _ if bits == 128 => Ok(half(0, 64)? | half(1, 64)? << 64),
            _ => half(0, bits),
        }
    }

    fn write_number(&mut self, placement: Placement, ty: Type, value: u128) -> Result<(), Fault> {
        let isa = self.stage.isa;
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
        let isa = self.stage.isa;
        self.pop_return_address()?;
        self.run.calls += 1;
        let noise = self.run.noise.registers(self.run.calls);
        let spoiled = DEAD_STACK + u64::from(isa.pushed_bytes()) + argument_bytes;
        let spoiled = &noise.stack()[..noise.stack().len().min(spoiled as usize)];
        self.stage.memory.write(self.run.frame.wrapping_sub(DEAD_STACK), spoiled)?;
        self.registers.scramble_scratch(isa, noise);
        Ok(())
    }

    fn pop_return_address(&mut self) -> Result<(), Fault> {
        let isa = self.stage.isa;
        self.registers.pc = self.read(isa.return_address, isa.word_bits())?;
        self.move_stack_pointer(isa.pushed_bytes());
        Ok(())
    }

    fn move_stack_pointer(&mut self, bytes: u32) {
        let stack_pointer = &mut self.registers.ints[usize::from(self.stage.isa.stack_pointer)];
        *stack_pointer = stack_pointer.wrapping_add(bytes.into());
    }

    fn follow(&mut self, slot: Slot) -> Result<(), Fault> {
        self.run.pointee = self.read(slot, self.stage.isa.word_bits())?;
        Ok(())
    }

    fn read(&self, slot: Slot, bits: u32) -> Result<u64, Fault> {
        let Registers { ints, vectors, x87, modes, .. } = &self.registers;
        let load = |base: u64, offset: u32| {
            self.stage.memory.load(base.wrapping_add(offset.into()), bits.div_ceil(8) as usize)
        };
        let value = match slot {
            Slot::Int(register) => ints[usize::from(register)],
            Slot::Vector { register, byte } => {
                (vectors[usize::from(register)] >> (8 * byte)) as u64
            }
            Slot::Stack(offset) => load(self.run.frame, offset)? as u64,
            Slot::Pointee(offset) => load(self.run.pointee, offset)? as u64,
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
                if bits.is_multiple_of(8) { 0 } else { self.stage.memory.load(address, size)? };
            self.stage.memory.store(address, size, merged(old, 0))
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
                if self.stage.isa.nan_box(slot, bits).is_some() {
                    *vector |= u128::from(u32::MAX) << 32;
                }
            }
            Slot::Stack(offset) => store(self.run.frame, offset)?,
            Slot::Pointee(offset) => store(self.run.pointee, offset)?,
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
