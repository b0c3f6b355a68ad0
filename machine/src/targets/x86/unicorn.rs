//! x86 on unicorn: its set-up, and which blocks and instructions need a check or a repair.

use iced_x86::{DecoderOptions, FlowControl, Instruction, Mnemonic};
use unicorn_engine::RegisterX86::*;
use unicorn_engine::{Arch, Mode};

use super::alignment::{Alignment, AlignmentTracker};
use super::repairs::{self, UpperHalf};
use super::{DEFAULT_MXCSR, DEFAULT_X87_CONTROL, X86_FIXED_FLAGS, X87, instructions, x86_modes};
use crate::exec::emulator::{
    BlockSummary, Corrections, StatusRegisters, Stop, TextScan, Uc, UnicornModel,
};
use crate::exec::harness::registers::Registers;
use crate::exec::{Cause, GuestMemory};
use crate::loader::Image;
use crate::targets::{CodeAt, Isa};

pub const MODEL_64: UnicornModel = UnicornModel {
    arch: Arch::X86,
    mode: Mode::MODE_64,
    cpu: None,
    sets_page_size: false,
    int_register: |index| {
        [RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15]
            [usize::from(index)] as i32
    },
    first_vector: XMM0 as i32,
    program_counter: RIP as i32,
    status: StatusRegisters {
        ids: &[EFLAGS as i32, FPSW as i32, FPTAG as i32, ST0 as i32, FPCW as i32, MXCSR as i32],
        written: 4,
        write: write_status,
        read: read_status,
    },
    initial_state: &[
        (FPCW as i32, DEFAULT_X87_CONTROL as u64),
        (MXCSR as i32, DEFAULT_MXCSR as u64),
    ],
    exception: |number, pc| (if number == 0 { Cause::Division } else { Cause::Protection }, pc),
    silent_stop: Cause::Protection,
    is_atomic: |code| instructions::is_locked(&instructions::decode(code)),
    corrections: |isa| Box::new(X86Corrections::new(isa)),
};

pub const MODEL_32: UnicornModel = UnicornModel {
    mode: Mode::MODE_32,
    int_register: |index| [EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI][usize::from(index)] as i32,
    program_counter: EIP as i32,
    ..MODEL_64
};

fn write_status(Registers { flags, x87, .. }: &Registers, values: &mut [u128]) {
    let (flags, tags) = (flags | X86_FIXED_FLAGS, 0xffff >> (2 * x87.depth));
    values[..4].copy_from_slice(&[flags.into(), x87.status().into(), tags, x87.top]);
}

fn read_status(values: &[u128], registers: &mut Registers) {
    let [flags, status, tags, top, control, mxcsr] = std::array::from_fn(|index| values[index]);
    let is_used = |register: &u8| tags >> (2 * register) & 3 != 3;
    let in_use = (0..8).filter(is_used).fold(0, |set, register| set | 1 << register);
    registers.x87 = X87::observed(status as u16, in_use, top);
    registers.modes = x86_modes(control as u16, mxcsr as u32, flags as u64);
}

struct X86Corrections {
    isa: &'static Isa,
    /// Instructions whose operand's alignment can be checked as their block starts.
    aligned_users: Vec<Instruction>,
    /// The instructions that have a hook of their own, in order.
    hooked: Vec<Instruction>,
    aborts_at: Option<u64>,
    tracker: AlignmentTracker,
    /// What to put back before the next instruction.
    upper_half: Option<UpperHalf>,
}

impl Corrections for X86Corrections {
    fn load(&mut self, image: &Image) -> TextScan {
        self.aligned_users.clear();
        self.hooked.clear();
        self.sweep(image);
        let aborts_at = self.aborts_at.take();
        let hooks = self.hooked.iter().flat_map(|instruction| {
            let after =
                repairs::clears_upper_half(self.isa, instruction).then(|| instruction.next_ip());
            std::iter::once(instruction.ip()).chain(after)
        });
        TextScan { hooks: hooks.collect(), aborts_at }
    }

    fn summarize(&mut self, code: CodeAt, size: u32) -> BlockSummary {
        let (mut block, first_user) = (BlockSummary::default(), self.aligned_users.len());
        let mut decoder = instructions::decoder(code);
        let mut instruction = Instruction::default();
        // unicorn gets all but the zero flag wrong after `cmpxchg8b` and `cmpxchg16b`.
        let mut wrong_flags = 0;
        self.tracker.restart();
        // unicorn gives no size to a block that starts with an instruction it cannot decode.
        while block.stop.is_none() && decoder.ip() < code.address + u64::from(size.max(1)) {
            decoder.decode_out(&mut instruction);
            block.instructions += 1;
            block.barriers += u32::from(instructions::is_barrier(&instruction));
            let alignment = self.tracker.step(&instruction);
            if alignment == Alignment::CheckAtStart {
                self.aligned_users.push(instruction);
            }
            // unicorn's x87 neither quiets a signalling NaN that it loads nor notices a stack that
            // overflows and recovers, and an operand that lacks its hook is not checked.
            block.may_hide_faults |= instructions::is_x87(&instruction)
                || alignment == Alignment::CheckHere && self.hooked(instruction.ip()).is_none();
            let cause = self.obstacle(&instruction, wrong_flags);
            block.stop = cause.map(|cause| (cause, instruction.ip()));
            wrong_flags = repairs::wrong_flags_after(&instruction, wrong_flags);
        }
        BlockSummary { entry_checks: first_user..self.aligned_users.len(), ..block }
    }

    fn start(&mut self) {
        self.upper_half = None;
    }

    fn before_block(&mut self, unicorn: &Uc, _: CodeAt, block: &BlockSummary) -> Option<Stop> {
        let mut users = self.aligned_users[block.entry_checks.clone()].iter();
        let misaligned = users.find(|user| repairs::is_misaligned(self.isa, unicorn, user))?;
        Some((Cause::Protection, misaligned.ip()))
    }

    fn before_instruction(
        &mut self,
        unicorn: &mut Uc,
        memory: &GuestMemory,
        code: CodeAt,
    ) -> Option<Stop> {
        if let Some(upper_half) = self.upper_half.take() {
            upper_half.restore(unicorn);
        }
        let instruction = self.hooked(code.address)?;
        if instructions::needs_alignment(instruction)
            && repairs::is_misaligned(self.isa, unicorn, instruction)
        {
            return Some((Cause::Protection, code.address));
        }
        self.upper_half = UpperHalf::at_risk(self.isa, unicorn, memory, instruction);
        None
    }
}

impl X86Corrections {
    fn new(isa: &'static Isa) -> Self {
        let (aligned_users, hooked, aborts_at, upper_half) = Default::default();
        Self { isa, aligned_users, hooked, aborts_at, tracker: AlignmentTracker::new(), upper_half }
    }

    /// Decodes from the start of each function to the start of the next.
    fn sweep(&mut self, image: &Image) {
        let text = image.text();
        let functions = image.functions.values().flatten().copied();
        let mut bounds: Vec<_> = functions.filter(|start| text.contains(start)).collect();
        bounds.extend([text.start, text.end]);
        bounds.sort_unstable();
        for bound in bounds.windows(2) {
            let bytes = &image.instructions_at(bound[0])[..(bound[1] - bound[0]) as usize];
            self.sweep_function(bytes, bound[0]);
        }
    }

    fn sweep_function(&mut self, bytes: &[u8], start: u64) {
        let bitness = self.isa.word_bits();
        let mut decoder =
            iced_x86::Decoder::with_ip(bitness, bytes, start, DecoderOptions::NO_INVALID_CHECK);
        let mut instruction = Instruction::default();
        self.tracker.restart();
        while decoder.can_decode() {
            decoder.decode_out(&mut instruction);
            let alignment = self.tracker.step(&instruction);
            if alignment == Alignment::CheckHere || repairs::needs_help(self.isa, &instruction) {
                self.hooked.push(instruction);
            }
            if repairs::aborts_unicorn(&instruction) {
                self.aborts_at = Some(instruction.ip());
            }
            if instruction.flow_control() != FlowControl::Next {
                self.tracker.restart();
            }
        }
    }

    fn hooked(&self, address: u64) -> Option<&Instruction> {
        let index = self.hooked.binary_search_by_key(&address, Instruction::ip).ok()?;
        Some(&self.hooked[index])
    }

    fn obstacle(&self, instruction: &Instruction, wrong_flags: u32) -> Option<Cause> {
        let lacks_help = || {
            repairs::needs_help(self.isa, instruction) && self.hooked(instruction.ip()).is_none()
        };
        match instruction.mnemonic() {
            Mnemonic::INVALID => Some(Cause::Instruction),
            Mnemonic::Syscall | Mnemonic::Sysenter | Mnemonic::Int => Some(Cause::SystemCall),
            _ if !instructions::unicorn_is_fit_for(instruction) || lacks_help() => {
                Some(Cause::Unfit)
            }
            _ if wrong_flags != 0 && instruction.rflags_read() & wrong_flags != 0 => {
                Some(Cause::Unfit)
            }
            // unicorn runs code in the most privileged mode.
            _ if instruction.is_privileged() => Some(Cause::Protection),
            _ => None,
        }
    }
}
