//! What a target tells the emulator about itself.

use std::ops::Range;

use unicorn_engine::{Arch, Mode};

use super::Uc;
use crate::exec::harness::registers::Registers;
use crate::exec::{Cause, GuestMemory};
use crate::loader::Image;
use crate::targets::{CodeAt, Isa};

/// Why a run must end, and at which instruction.
pub type Stop = (Cause, u64);

/// How unicorn is set up for a target, and how it names the registers.
pub struct UnicornModel {
    pub arch: Arch,
    pub mode: Mode,
    pub cpu: Option<i32>,
    /// Whether unicorn must be told the guest's page size, since the target has several.
    pub sets_page_size: bool,
    pub int_register: fn(u8) -> i32,
    pub first_vector: i32,
    pub program_counter: i32,
    pub status: StatusRegisters,
    /// What a new engine lacks of the state in which a process starts.
    pub initial_state: &'static [(i32, u64)],
    /// What an exception means, from its number and unicorn's program counter.
    pub exception: fn(u32, u64) -> Stop,
    /// What it means if unicorn stops by itself and reports nothing.
    pub silent_stop: Cause,
    /// Whether no other thread can write between this instruction's read and its write.
    pub is_atomic: fn(CodeAt) -> bool,
    pub corrections: fn(&'static Isa) -> Box<dyn Corrections>,
}

/// The registers that have no number: flags, modes and the like.
pub struct StatusRegisters {
    pub ids: &'static [i32],
    /// The first so many are written before a run. All are read after it.
    pub written: usize,
    /// These two copy to and from the values of `ids`.
    pub write: fn(&Registers, &mut [u128]),
    pub read: fn(&[u128], &mut Registers),
}

/// Makes up for what unicorn omits or gets wrong on one target, or else stops the run with
/// [`Cause::Unfit`]. Each [`CodeAt`] reaches to the end of the text.
pub trait Corrections {
    /// Looks through a new program before unicorn translates any of it.
    fn load(&mut self, image: &Image) -> TextScan;

    /// Decodes a block of `size` bytes when it first runs.
    fn summarize(&mut self, code: CodeAt, size: u32) -> BlockSummary;

    /// Forgets the last run.
    fn start(&mut self);

    /// Runs before every block, so it must be quick.
    fn before_block(&mut self, unicorn: &Uc, code: CodeAt, block: &BlockSummary) -> Option<Stop>;

    /// Runs before each instruction of [`TextScan::hooks`], and may run before any other.
    fn before_instruction(
        &mut self,
        unicorn: &mut Uc,
        memory: &GuestMemory,
        code: CodeAt,
    ) -> Option<Stop>;
}

#[derive(Default)]
pub struct TextScan {
    /// The addresses that need a hook, in order.
    pub hooks: Vec<u64>,
    /// An instruction on which unicorn would abort the process while translating it.
    pub aborts_at: Option<u64>,
}

#[derive(Clone, Default)]
pub struct BlockSummary {
    pub instructions: u32,
    pub barriers: u32,
    /// Whether a processor could find something wrong in the block that unicorn does not.
    pub may_hide_faults: bool,
    /// What the block would come to, if it must not run at all.
    pub stop: Option<Stop>,
    /// What to check as the block starts, as indices into a table of the [`Corrections`].
    pub entry_checks: Range<usize>,
}

pub fn stack_pointer(isa: &Isa, unicorn: &Uc) -> u64 {
    let register = (isa.unicorn.int_register)(isa.stack_pointer);
    unicorn.reg_read(register).expect("unicorn knows the stack pointer")
}
