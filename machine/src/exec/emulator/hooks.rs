//! What the harness does from inside a run: granting pages, counting blocks, and noting faults.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use unicorn_engine::{MemType, Prot, TlbEntry, uc_error};

use super::blocks::Blocks;
use super::rival::RivalThread;
use super::{Corrections, Stop, TextScan, Uc, stack_pointer};
use crate::address_space::{CODE, page_of};
use crate::exec::harness::signals::PendingSignals;
use crate::exec::{Cause, Fault, GuestMemory};
use crate::loader::Image;
use crate::targets::Isa;

/// The state that the hooks share with the emulator.
pub struct HookState {
    isa: &'static Isa,
    memory: Rc<GuestMemory>,
    pub blocks: Blocks,
    budget: u64,
    pub instructions: u64,
    pub barriers: u64,
    pub may_hide_faults: bool,
    pub rival: Option<RivalThread>,
    corrections: Box<dyn Corrections>,
    signals: PendingSignals,
    /// Why the run ended, and where if unicorn's program counter will not say.
    pub stop: Option<(Fault, Option<u64>)>,
}

pub fn install(
    unicorn: &mut Uc<'static>,
    hook_state: &Rc<RefCell<HookState>>,
) -> Result<(), uc_error> {
    // A range that ends before it starts is the whole address space.
    let shared = Rc::clone(hook_state);
    unicorn.add_tlb_hook(1, 0, move |_, page, kind| shared.borrow_mut().grant(page, kind))?;
    let shared = Rc::clone(hook_state);
    unicorn.add_block_hook(1, 0, move |unicorn, address, size| {
        shared.borrow_mut().block(unicorn, address, size);
    })?;
    let shared = Rc::clone(hook_state);
    unicorn.add_intr_hook(move |unicorn, number| shared.borrow_mut().exception(unicorn, number))?;
    Ok(())
}

impl HookState {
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
            corrections: (isa.unicorn.corrections)(isa),
            signals: PendingSignals::default(),
            stop: None,
        }
    }

    pub fn load(&mut self, image: &Image) -> TextScan {
        self.blocks.load(image);
        self.corrections.load(image)
    }

    pub fn forget_runs(&mut self) {
        self.instructions = 0;
        self.may_hide_faults = false;
        self.rival = None;
    }

    pub fn start(&mut self, budget: u64, signals: PendingSignals) {
        (self.budget, self.signals) = (budget, signals);
        self.corrections.start();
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
            _ if self.memory.first_protected(page, 1).is_some() => Prot::READ,
            _ if self.memory.is_open(page) => Prot::READ | Prot::WRITE,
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

    fn halt(&mut self, unicorn: &mut Uc, (cause, pc): Stop) {
        self.stop.get_or_insert((cause.into(), Some(pc)));
        unicorn.emu_stop().expect("a running engine can be stopped");
    }

    fn block(&mut self, unicorn: &mut Uc, address: u64, size: u32) {
        if self.budget == 0 {
            return self.halt(unicorn, (Cause::Runaway, address));
        }
        self.budget -= 1;
        let (block, code) = self.blocks.at(address, size, &mut *self.corrections);
        self.instructions += u64::from(block.instructions);
        self.barriers += u64::from(block.barriers);
        self.may_hide_faults |= block.may_hide_faults;
        let stop = block.stop.or_else(|| self.corrections.before_block(unicorn, code, block));
        if let Some(stop) = stop {
            self.halt(unicorn, stop);
        }
    }

    /// Runs before an instruction that the corrections asked for, and may run before any other.
    pub fn instruction(&mut self, unicorn: &mut Uc, address: u64) {
        if !self.signals.is_empty() {
            self.signals.deliver(&self.memory, address, stack_pointer(self.isa, unicorn));
        }
        let code = self.blocks.code_at(address);
        if let Some(stop) = self.corrections.before_instruction(unicorn, &self.memory, code) {
            self.halt(unicorn, stop);
        }
    }

    fn exception(&mut self, unicorn: &mut Uc, number: u32) {
        let pc = unicorn.pc_read().expect("unicorn knows the program counter");
        self.halt(unicorn, (self.isa.unicorn.exception)(number, pc));
    }

    /// Runs before a read or write near the rival's cell.
    pub fn access(&mut self, unicorn: &Uc, kind: MemType, bytes: Range<u64>) {
        let Some(rival) = &mut self.rival else { return };
        let pc = unicorn.pc_read().expect("unicorn knows the program counter");
        let is_locked = || (self.isa.unicorn.is_atomic)(self.blocks.code_at(pc));
        rival.before_access(&self.memory, pc, kind == MemType::WRITE, bytes, is_locked);
    }
}
