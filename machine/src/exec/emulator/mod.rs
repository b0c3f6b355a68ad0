//! The unicorn executor.
//!
//! Translating code costs a hundred times as much as running it, so one engine serves many
//! programs, and a hook goes only where one is needed. All that depends on the target comes from
//! its [`UnicornModel`].

mod blocks;
mod exit_checks;
mod hooks;
mod model;
mod nearby;
mod rival;
mod transfer;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use unicorn_engine::{Context, ControlType, HookType, Prot, TlbType, UcHookId, Unicorn, uc_error};

use self::hooks::HookState;
pub use self::model::*;
pub use self::rival::RivalWrite;
use self::transfer::Transfer;
use super::comparison::Comparison;
use super::harness::registers::Registers;
use super::harness::signals::Signals;
use super::harness::step::HarnessStep;
use super::harness::{self, Guest, Processor};
use super::memory::replace_code;
use super::{Cause, Engine, ExecError, Fault, Grace, GuestMemory, HarnessReport};
use crate::Verdict;
use crate::address_space::{CODE, DATA, EXITS, PAGE, STACK, size};
use crate::loader::Image;
use crate::targets::Isa;

/// The crate's 2.1.5 calls itself 2.1.4.
const LEAST_VERSION: [u8; 3] = [2, 1, 4];

/// The sizes of the buffer for translated code. The least is as fast as any for ordinary programs.
const LEAST_BUFFER: u32 = 16 << 20;
const MOST_BUFFER: u32 = 1 << 30;
/// A program whose translation outgrows the buffer is translated again on every run.
const BUFFER_PER_TEXT_BYTE: usize = 128;

/// An engine remembers the extent of every block that it has ever hooked, so it is not kept for good.
const PROGRAMS_PER_ENGINE: u32 = 4000;

/// unicorn searches its list of hooks at every instruction, so beyond this many one hook covers all.
const MAX_HOOKS: usize = 256;
/// Addresses that are no further apart than this share a hook.
const HOOK_GAP: u64 = 4;

/// What it costs to deliver a signal from a hook.
const NANOS_PER_SIGNAL: u32 = 150;

pub type Uc<'a> = Unicorn<'a, ()>;

pub struct Emulator {
    // The engine points into the guest's memory, so it must be dropped first.
    unicorn: Uc<'static>,
    isa: &'static Isa,
    memory: Rc<GuestMemory>,
    hook_state: Rc<RefCell<HookState>>,
    clean_state: Context,
    transfer: Transfer,
    /// The hooks that serve only the loaded program.
    instruction_hooks: Vec<UcHookId>,
    cell_hook: Option<UcHookId>,
    /// Whether every instruction has a hook, as signals need.
    is_fully_hooked: bool,
    loaded: Loaded,
    /// See [`TextScan::aborts_at`].
    aborts_at: Option<u64>,
    buffer_size: u32,
    programs: u32,
    snapshots: Vec<u8>,
}

/// All that a program's translation and hooks depend on.
#[derive(Default)]
struct Loaded {
    code: Vec<u8>,
    text_size: usize,
    cell: Option<Range<u64>>,
}

impl Emulator {
    pub fn new(isa: &'static Isa) -> Result<Self, ExecError> {
        check_version()?;
        let memory = GuestMemory::new(0, isa.target.byte_order()).map_err(ExecError::Memory)?;
        Self::with_buffer(isa, Rc::new(memory), LEAST_BUFFER)
    }

    fn with_buffer(
        isa: &'static Isa,
        memory: Rc<GuestMemory>,
        buffer_size: u32,
    ) -> Result<Self, ExecError> {
        let mut unicorn =
            nearby::with_far_gaps_filled(buffer_size as usize, || open(isa, buffer_size))?;
        let data = Prot::READ | Prot::WRITE;
        for (region, access) in [(DATA, data), (STACK, data), (CODE, Prot::READ | Prot::EXEC)] {
            let host = memory.host_address(region.start).cast();
            // SAFETY: the memory outlives the engine, which reaches only the pages that the TLB
            // hook grants. Those are open, and stay so until the TLB is next flushed.
            unsafe { unicorn.mem_map_ptr(region.start, size(&region) as u64, access, host) }?;
        }
        let hook_state = Rc::new(RefCell::new(HookState::new(isa, Rc::clone(&memory))));
        hooks::install(&mut unicorn, &hook_state)?;
        Ok(Self {
            clean_state: unicorn.context_init()?,
            unicorn,
            isa,
            memory,
            hook_state,
            transfer: Transfer::new(isa),
            instruction_hooks: Vec::new(),
            cell_hook: None,
            is_fully_hooked: false,
            loaded: Loaded::default(),
            aborts_at: None,
            buffer_size,
            programs: 0,
            snapshots: Vec::new(),
        })
    }

    /// Loads a program. A rival may write to `cell`, which slows every access that the program makes.
    fn load_with(&mut self, image: &Image, cell: Option<Range<u64>>) -> Result<(), ExecError> {
        // Two configurations often make the same code, which then needs no second translation.
        let loaded = &self.loaded;
        if (&loaded.code, loaded.text_size, &loaded.cell) != (&image.code, image.text_size, &cell) {
            self.replace_program(image, cell)?;
        }
        self.hook_state.borrow_mut().forget_runs();
        self.memory.resize(image.data.len()).map_err(ExecError::Memory)?;
        Ok(self.unicorn.ctl_flush_tlb()?)
    }

    fn replace_program(
        &mut self,
        image: &Image,
        cell: Option<Range<u64>>,
    ) -> Result<(), ExecError> {
        let wanted = (image.text_size * BUFFER_PER_TEXT_BYTE).next_power_of_two();
        let buffer_size = match wanted.min(MOST_BUFFER as usize) as u32 {
            size if size <= LEAST_BUFFER || nearby::is_address_space_limited() => LEAST_BUFFER,
            size => size,
        };
        if buffer_size != self.buffer_size || self.programs == PROGRAMS_PER_ENGINE {
            let renewed = Self::with_buffer(self.isa, Rc::clone(&self.memory), buffer_size)?;
            // The memory still holds the old code, which is cleared below.
            self.loaded = std::mem::replace(self, renewed).loaded;
        }
        self.programs += 1;
        self.unload()?;
        let start = self.memory.host_address(CODE.start);
        // SAFETY: the guest's code region is open for writing, and the engine is stopped.
        unsafe { replace_code(start, self.loaded.code.len(), &image.code) };
        self.loaded =
            Loaded { code: image.code.clone(), text_size: image.text_size, cell: cell.clone() };
        let scan = self.hook_state.borrow_mut().load(image);
        self.aborts_at = scan.aborts_at;
        let groups = scan.hooks.chunk_by(|a, b| b - a <= HOOK_GAP);
        if groups.clone().count() > MAX_HOOKS {
            self.hook_every_instruction()?;
        } else {
            for group in groups {
                self.hook_instructions(group[0], group[group.len() - 1])?;
            }
        }
        cell.map_or(Ok(()), |cell| self.watch_cell(cell))
    }

    fn hook_instructions(&mut self, first: u64, last: u64) -> Result<(), uc_error> {
        let hook_state = Rc::clone(&self.hook_state);
        let hook = self.unicorn.add_code_hook(first, last, move |unicorn, address, _| {
            hook_state.borrow_mut().instruction(unicorn, address);
        })?;
        self.instruction_hooks.push(hook);
        Ok(())
    }

    fn hook_every_instruction(&mut self) -> Result<(), uc_error> {
        self.unhook_instructions()?;
        self.is_fully_hooked = true;
        let text = self.hook_state.borrow().blocks.text();
        self.hook_instructions(text.start, text.end)
    }

    fn watch_cell(&mut self, cell: Range<u64>) -> Result<(), ExecError> {
        let hook_state = Rc::clone(&self.hook_state);
        // A hook sees an access by its first byte, and none is wider than 8.
        let (first, last) = (cell.start - 7, cell.end - 1);
        let kinds = HookType::MEM_READ | HookType::MEM_WRITE;
        let hook = self.unicorn.add_mem_hook(
            kinds,
            first,
            last,
            move |unicorn, kind, start, size, _| {
                hook_state.borrow_mut().access(unicorn, kind, start..start + size as u64);
                true
            },
        )?;
        self.cell_hook = Some(hook);
        Ok(())
    }

    fn unload(&mut self) -> Result<(), uc_error> {
        if let Some(hook) = self.cell_hook.take() {
            self.unicorn.remove_hook(hook)?;
        }
        self.unhook_instructions()
    }

    /// Also drops the translation, which has the hooks built in.
    fn unhook_instructions(&mut self) -> Result<(), uc_error> {
        self.is_fully_hooked = false;
        for hook in self.instruction_hooks.drain(..) {
            self.unicorn.remove_hook(hook)?;
        }
        let text = self.hook_state.borrow().blocks.text();
        if text.is_empty() { Ok(()) } else { self.unicorn.ctl_remove_cache(text.start, text.end) }
    }

    fn run(&mut self, registers: &mut Registers) -> Result<(), Fault> {
        self.transfer.give(&self.unicorn, registers);
        // Exits cannot be fetched from, so even a good run ends in an error.
        let ending = self.unicorn.emu_start(registers.pc, 0, 0, 0);
        self.transfer.take(&self.unicorn, registers);
        let stop = self.hook_state.borrow_mut().stop.take();
        match (stop, ending) {
            (Some((fault, pc)), _) => {
                registers.pc = pc.unwrap_or(registers.pc);
                if fault.cause == Cause::Fetch && EXITS.contains(&registers.pc) {
                    Ok(())
                } else {
                    Err(fault)
                }
            }
            (None, Ok(())) if registers.pc == 0 => Err(Cause::Fetch.into()),
            (None, Ok(())) => Err(self.isa.unicorn.silent_stop.into()),
            (None, Err(_)) => Err(Cause::Instruction.into()),
        }
    }
}

impl Engine for Emulator {
    fn load(&mut self, image: &Image, _: Grace) -> Result<(), ExecError> {
        self.load_with(image, None)
    }

    fn check(
        &mut self,
        comparison: &mut Comparison,
        image: &Image,
        _: Grace,
    ) -> Result<Verdict, ExecError> {
        let write = comparison.rival_write();
        self.load_with(image, write.map(|it| it.address..it.address + it.size as u64))?;
        match (comparison.run(self, None)?, write) {
            (Verdict::Agrees, Some(write)) => comparison.run_against(self, write),
            (verdict, _) => Ok(verdict),
        }
    }

    fn set_rival(&mut self, write: Option<RivalWrite>) {
        self.hook_state.borrow_mut().rival = write.map(rival::RivalThread::new);
    }

    fn rival_moments(&self) -> usize {
        self.hook_state.borrow().rival.as_ref().map_or(0, |rival| rival.moments)
    }

    fn may_hide_faults(&self) -> bool {
        self.hook_state.borrow().may_hide_faults
    }

    fn instruction_count(&self) -> Option<u64> {
        Some(self.hook_state.borrow().instructions)
    }

    fn run_harness(
        &mut self,
        image: &Image,
        steps: &[HarnessStep],
        snapshots: usize,
    ) -> Result<HarnessReport<'_>, ExecError> {
        let mut buffer = std::mem::take(&mut self.snapshots);
        buffer.resize(snapshots * image.data.len(), 0);
        let memory = Rc::clone(&self.memory);
        let guest = Guest { isa: self.isa, memory: &memory, data: &image.data };
        let failure = harness::run(self, guest, steps, &mut buffer).err();
        self.snapshots = buffer;
        Ok((failure, &self.snapshots))
    }
}

impl Processor for Emulator {
    fn start(&mut self, budget: u64, signals: Signals) {
        let signals = signals.pending(NANOS_PER_SIGNAL);
        if !signals.is_empty() && !self.is_fully_hooked {
            self.hook_every_instruction()
                .expect("the engine is stopped, and the hooks are its own");
        }
        // The state that a fault leaves would otherwise hide later faults.
        self.unicorn.context_restore(&self.clean_state).expect("the context is this engine's");
        self.hook_state.borrow_mut().start(budget, signals);
    }

    fn resume(&mut self, registers: &mut Registers) -> Result<(), Fault> {
        if let Some(address) = self.aborts_at {
            registers.pc = address;
            return Err(Cause::Unfit.into());
        }
        self.run(registers)
    }

    fn take_barriers(&mut self) -> Option<u64> {
        Some(std::mem::take(&mut self.hook_state.borrow_mut().barriers))
    }
}

fn version() -> [u8; 3] {
    // SAFETY: the function takes null pointers to mean that only its result is wanted.
    let version = unsafe { unicorn_engine::uc_version(std::ptr::null_mut(), std::ptr::null_mut()) };
    let [major, minor, patch, _] = version.to_be_bytes();
    [major, minor, patch]
}

/// The crate links whichever unicorn 2 pkg-config finds.
fn check_version() -> Result<(), ExecError> {
    let [major, minor, patch] = version();
    if [major, minor, patch] < LEAST_VERSION {
        return Err(ExecError::OldUnicorn(format!("{major}.{minor}.{patch}")));
    }
    Ok(())
}

fn open(isa: &Isa, buffer_size: u32) -> Result<Uc<'static>, uc_error> {
    let model = &isa.unicorn;
    let mut unicorn = Unicorn::new(model.arch, model.mode)?;
    // The crate has no wrapper for this control.
    let control = ControlType(ControlType::TCG_BUFFER_SIZE.0 | ControlType::IO_WRITE.0);
    // SAFETY: the engine is live, and this control takes one `u32`.
    Result::from(unsafe { unicorn_engine::uc_ctl(unicorn.get_handle(), control, buffer_size) })?;
    if let Some(cpu) = model.cpu {
        unicorn.ctl_set_cpu_model(cpu)?;
    }
    if model.sets_page_size {
        unicorn.ctl_set_page_size(PAGE as u32)?;
    }
    exit_checks::initialise_without(&mut unicorn, |it| it.ctl_set_tlb_type(TlbType::VIRTUAL))?;
    for (register, value) in model.initial_state {
        unicorn.reg_write(*register, *value)?;
    }
    Ok(unicorn)
}
