//! Counts barriers and makes the rival's write on the processor, by single-stepping.
//!
//! Each instruction is decoded before it runs. One that reaches the rival's cell offers a moment just
//! before it. One that reads and writes the cell without `lock` offers a second, between the two. A
//! processor cannot stop there, but the effect is known: the instruction reads the old value, and
//! its own write replaces the rival's wherever the two overlap.
//!
//! This runs in the worker's signal handler, so it must not allocate.

use std::ops::Range;

use iced_x86::{
    Instruction, InstructionInfoFactory, InstructionInfoOptions, OpAccess, OpKind, Register,
};

use crate::exec::GuestMemory;
use crate::exec::emulator::RivalWrite;
use crate::targets::Isa;
use crate::targets::x86::{decode, is_barrier, is_locked};

/// The most bytes in an instruction.
const LONGEST: usize = 15;

/// What the runs of one request are traced for, and how that went. The default traces nothing.
#[derive(Clone, Copy, Default)]
pub struct Trace {
    /// How many more instructions may be stepped. Once there are none, the trace is incomplete.
    pub steps_left: usize,
    pub rival: Option<RivalWrite>,
    /// How many moments the last run offered the rival.
    pub moments: usize,
}

pub struct Tracer {
    isa: &'static Isa,
    factory: InstructionInfoFactory,
    pub trace: Trace,
    barriers: u64,
}

impl Tracer {
    /// Allocates all that tracing needs.
    pub fn new(isa: &'static Isa) -> Self {
        // The decoder builds its tables on first use.
        decode(isa.code_at(&[0x90], 0));
        Self { isa, factory: InstructionInfoFactory::new(), trace: Trace::default(), barriers: 0 }
    }

    /// Stepping ends with the rival's write, since nothing after it needs to be seen.
    pub fn is_active(&self) -> bool {
        let Trace { steps_left, rival, moments } = self.trace;
        steps_left > 0 && rival.and_then(|it| it.moment).is_none_or(|moment| moments <= moment)
    }

    /// How many barriers have run since this was last asked, if every instruction was seen.
    pub fn take_barriers(&mut self) -> Option<u64> {
        let count = std::mem::take(&mut self.barriers);
        self.is_active().then_some(count)
    }

    /// Runs before the instruction at `pc`. `ints` gives an integer register by its number.
    pub fn before(&mut self, memory: &GuestMemory, pc: u64, ints: impl Fn(usize) -> u64) {
        let mut bytes = [0; LONGEST];
        if !self.is_active() || memory.read(pc, &mut bytes).is_err() {
            return;
        }
        self.trace.steps_left -= 1;
        let instruction = decode(self.isa.code_at(&bytes, pc));
        self.barriers += u64::from(is_barrier(&instruction));
        let Some(rival) = self.trace.rival else { return };
        let cell = rival.address..rival.address + rival.size as u64;
        let Some((reached, access)) = self.access(&instruction, &cell, ints) else { return };
        self.offer(memory, rival, 0..0);
        let is_update = matches!(access, OpAccess::ReadWrite | OpAccess::ReadCondWrite);
        if is_update && !is_locked(&instruction) {
            self.offer(memory, rival, reached);
        }
    }

    /// The bytes of the operand that overlaps `cell`, and what the instruction does with them.
    fn access(
        &mut self,
        instruction: &Instruction,
        cell: &Range<u64>,
        ints: impl Fn(usize) -> u64,
    ) -> Option<(Range<u64>, OpAccess)> {
        let operand = instruction.op_kinds().position(|kind| kind == OpKind::Memory)? as u32;
        let value = |register: Register, _, _| match register.is_segment_register() {
            true => Some(0),
            false => register.is_gpr().then(|| ints(register.full_register().number())),
        };
        let start = instruction.virtual_address(operand, 0, value)?;
        let end = start.checked_add(instruction.memory_size().size() as u64)?;
        let options =
            InstructionInfoOptions::NO_MEMORY_USAGE | InstructionInfoOptions::NO_REGISTER_USAGE;
        let access = self.factory.info_options(instruction, options).op_access(operand);
        let is_reached = start < cell.end && cell.start < end && access != OpAccess::NoMemAccess;
        is_reached.then_some((start..end, access))
    }

    /// Passes one moment. If it is the rival's, its write lands everywhere but in `lost`.
    fn offer(&mut self, memory: &GuestMemory, rival: RivalWrite, lost: Range<u64>) {
        if rival.moment == Some(self.trace.moments) {
            let bytes = (rival.address..).zip(rival.value.to_le_bytes()).take(rival.size);
            for (address, byte) in bytes.filter(|(address, _)| !lost.contains(address)) {
                memory.write(address, &[byte]).expect("the cell is in a global");
            }
        }
        self.trace.moments += 1;
    }
}
