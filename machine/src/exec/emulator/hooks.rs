//! What the harness does from inside a run: granting pages, counting blocks, and noting faults.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use phidiff_ir::Target;
use unicorn_engine::{MemType, Prot, TlbEntry, uc_error};

use super::blocks::Blocks;
use super::encodings::RiscvMinMax;
use super::nan_boxing::{self, Repair, SingleOp};
use super::rival::Rival;
use super::x86_aids::{self, UpperHalf};
use super::{Uc, stack_alignment};
use crate::address_space::{CODE, page_of};
use crate::exec::signals::Pending;
use crate::exec::{Cause, Fault, GuestMemory, x86};
use crate::targets::Isa;

/// The state that the hooks share with the emulator.
pub struct Watch {
    isa: &'static Isa,
    memory: Rc<GuestMemory>,
    pub blocks: Blocks,
    budget: u64,
    pub instructions: u64,
    pub barriers: u64,
    pub may_hide_faults: bool,
    pub rival: Option<Rival>,
    /// What to put back before the next instruction.
    upper_half: Option<UpperHalf>,
    boxing: Option<Repair>,
    /// Whether aarch64's `sp` was misaligned when it was last seen.
    is_stack_misaligned: bool,
    signals: Pending,
    /// Why the run ended, and where if unicorn's program counter will not say.
    pub stop: Option<(Fault, Option<u64>)>,
}

pub fn install(unicorn: &mut Uc<'static>, watch: &Rc<RefCell<Watch>>) -> Result<(), uc_error> {
    // A range that ends before it starts is the whole address space.
    let shared = Rc::clone(watch);
    unicorn.add_tlb_hook(1, 0, move |_, page, kind| shared.borrow_mut().grant(page, kind))?;
    let shared = Rc::clone(watch);
    unicorn.add_block_hook(1, 0, move |unicorn, address, size| {
        shared.borrow_mut().block(unicorn, address, size);
    })?;
    let shared = Rc::clone(watch);
    unicorn.add_intr_hook(move |unicorn, number| shared.borrow_mut().exception(unicorn, number))?;
    Ok(())
}

impl Watch {
    pub fn new(isa: &'static Isa, memory: Rc<GuestMemory>) -> Self {
        Self {
            isa,
            memory,
            blocks: Blocks::new(isa),
            budget: 0,
            instructions: 0,
            barriers: 0,
            may_hide_faults: false,
            rival: None,
            upper_half: None,
            boxing: None,
            is_stack_misaligned: false,
            signals: Pending::default(),
            stop: None,
        }
    }

    pub fn forget_runs(&mut self) {
        self.instructions = 0;
        self.may_hide_faults = false;
        self.rival = None;
    }

    pub fn start(&mut self, budget: u64, signals: Pending) {
        (self.budget, self.signals) = (budget, signals);
        (self.upper_half, self.boxing, self.is_stack_misaligned) = (None, None, false);
        self.stop = None;
        if let Some(rival) = &mut self.rival {
            rival.restart();
        }
    }

    fn grant(&mut self, page: u64, kind: MemType) -> Option<TlbEntry> {
        let text = self.blocks.text();
        let perms = match page {
            _ if (page_of(text.start)..text.end).contains(&page) => Prot::READ | Prot::EXEC,
            _ if CODE.contains(&page) => Prot::READ,
            _ if self.memory.is_writable(page) => Prot::READ | Prot::WRITE,
            _ => Prot::NONE,
        };
        let (needed, cause) = match kind {
            MemType::FETCH => (Prot::EXEC, Cause::Fetch),
            MemType::WRITE => (Prot::WRITE, Cause::Write),
            _ => (Prot::READ, Cause::Read),
        };
        if perms & needed == needed {
            return Some(TlbEntry { paddr: page, perms });
        }
        self.stop.get_or_insert((Fault { cause, page }, None));
        None
    }

    fn halt(&mut self, unicorn: &mut Uc, cause: Cause, pc: u64) {
        self.stop.get_or_insert((cause.into(), Some(pc)));
        unicorn.emu_stop().expect("a running engine can be stopped");
    }

    fn block(&mut self, unicorn: &mut Uc, address: u64, size: u32) {
        if self.budget == 0 {
            return self.halt(unicorn, Cause::Runaway, address);
        }
        self.budget -= 1;
        let (block, operands) = self.blocks.at(address, size);
        self.instructions += u64::from(block.instructions);
        self.barriers += u64::from(block.barriers);
        self.may_hide_faults |= block.may_hide_faults;
        let misaligned =
            operands.iter().find(|user| x86_aids::is_misaligned(self.isa, unicorn, user));
        let stop = block.stop.or(misaligned.map(|user| (Cause::Protection, user.ip())));
        if let Some((cause, pc)) = stop {
            self.halt(unicorn, cause, pc);
        } else if self.is_stack_misaligned {
            self.aid_aarch64(unicorn, address);
        }
    }

    fn stack_pointer(&self, unicorn: &Uc) -> u64 {
        let register = (self.isa.unicorn.int_register)(self.isa.stack_pointer);
        unicorn.reg_read(register).expect("unicorn knows the stack pointer")
    }

    /// Runs before an instruction that needs help or follows one, and may run before any other.
    pub fn instruction(&mut self, unicorn: &mut Uc, address: u64) {
        if !self.signals.is_empty() {
            self.signals.deliver(&self.memory, self.stack_pointer(unicorn));
        }
        match self.isa.target {
            Target::X86_32 | Target::X86_64 => self.aid_x86(unicorn, address),
            Target::Aarch64 => self.aid_aarch64(unicorn, address),
            Target::Riscv64 => self.aid_riscv(unicorn, address),
            Target::Amdgcn => {}
        }
    }

    fn aid_aarch64(&mut self, unicorn: &mut Uc, address: u64) {
        self.is_stack_misaligned = !self.stack_pointer(unicorn).is_multiple_of(16);
        if self.is_stack_misaligned
            && let Some(pc) = stack_alignment::first_access(self.blocks.bytes_at(address), address)
        {
            self.halt(unicorn, Cause::MisalignedStack, pc);
        }
    }

    fn aid_riscv(&mut self, unicorn: &mut Uc, address: u64) {
        if let Some(repair) = self.boxing.take() {
            repair.apply(unicorn);
        }
        let bytes = self.blocks.bytes_at(address);
        self.boxing = SingleOp::decode(bytes).map(|op| op.prepare(unicorn));
        let float = |number| nan_boxing::read(unicorn, number);
        if RiscvMinMax::decode(bytes).is_some_and(|it| it.is_miscomputed(float)) {
            self.halt(unicorn, Cause::Unfit, address);
        }
    }

    fn aid_x86(&mut self, unicorn: &mut Uc, address: u64) {
        if let Some(upper_half) = self.upper_half.take() {
            upper_half.restore(unicorn);
        }
        let Some(instruction) = self.blocks.aided(address) else { return };
        if x86::needs_alignment(instruction)
            && x86_aids::is_misaligned(self.isa, unicorn, instruction)
        {
            return self.halt(unicorn, Cause::Protection, address);
        }
        self.upper_half = UpperHalf::at_risk(self.isa, unicorn, &self.memory, instruction);
    }

    fn exception(&mut self, unicorn: &mut Uc, number: u32) {
        let pc = unicorn.pc_read().expect("unicorn knows the program counter");
        let (cause, pc) = match (self.isa.target, number) {
            // unicorn has already stepped over the instruction.
            (Target::Riscv64, 2) => (Cause::Instruction, pc.wrapping_sub(4)),
            (Target::Riscv64, _) => (Cause::Protection, pc.wrapping_sub(4)),
            (Target::Aarch64, 1 | 7) => (Cause::Instruction, pc),
            (Target::X86_32 | Target::X86_64, 0) => (Cause::Division, pc),
            _ => (Cause::Protection, pc),
        };
        self.halt(unicorn, cause, pc);
    }

    /// Runs before a read or write near the rival's cell.
    pub fn access(&mut self, unicorn: &Uc, kind: MemType, bytes: Range<u64>) {
        let Some(rival) = &mut self.rival else { return };
        let pc = unicorn.pc_read().expect("unicorn knows the program counter");
        // Elsewhere, every instruction that both reads and writes is atomic.
        let is_locked = || !self.isa.is_x86() || x86::is_locked(&self.blocks.decode(pc));
        rival.before_access(&self.memory, pc, kind == MemType::WRITE, bytes, is_locked);
    }
}
