//! What the emulator needs to know about each block of the loaded program.
//!
//! A block is decoded when it first runs, so data among the instructions misleads nothing. Only
//! hooks must be in place earlier, before unicorn translates; a sweep over the text finds those.

use std::ops::Range;

use iced_x86::{DecoderOptions, FlowControl, Instruction, Mnemonic};
use phidiff_ir::Target;

use super::alignment::{Alignment, AlignmentTracker};
use super::encodings::{self, RiscvMinMax};
use super::nan_boxing::SingleOp;
use super::{stack_alignment, x86_aids};
use crate::address_space::CODE;
use crate::exec::{Cause, x86};
use crate::loader::Image;
use crate::targets::Isa;

#[derive(Clone, Default)]
pub struct Block {
    size: u32,
    pub instructions: u32,
    pub barriers: u32,
    /// unicorn's x87 neither quiets a signalling NaN that it loads nor notices a stack that
    /// overflows and recovers, and an operand that lacks its hook is not checked for alignment.
    pub may_hide_faults: bool,
    /// What the block would come to, and where, if it must not run at all.
    pub stop: Option<(Cause, u64)>,
    /// Its entries in `Blocks::aligned_users`.
    aligned_users: Range<usize>,
}

pub struct Blocks {
    isa: &'static Isa,
    text: Vec<u8>,
    /// For each byte of the text, one more than the index of the block that starts there, or 0.
    starts: Vec<u32>,
    blocks: Vec<Block>,
    /// Instructions whose operand's alignment can be checked as their block starts.
    aligned_users: Vec<Instruction>,
    /// The instructions that have a hook of their own, in order.
    aided: Vec<Instruction>,
    /// An instruction that unicorn would abort on while translating it.
    pub lethal: Option<u64>,
    tracker: AlignmentTracker,
}

impl Blocks {
    pub fn new(isa: &'static Isa) -> Self {
        let (text, starts, blocks, aligned_users, aided) = Default::default();
        let tracker = AlignmentTracker::new();
        Self { isa, text, starts, blocks, aligned_users, aided, lethal: None, tracker }
    }

    pub fn text(&self) -> Range<u64> {
        CODE.start..CODE.start + self.text.len() as u64
    }

    /// Returns the addresses that need a hook, in order.
    pub fn load(&mut self, image: &Image) -> Vec<u64> {
        image.instructions_at(CODE.start).clone_into(&mut self.text);
        self.starts.clear();
        self.starts.resize(self.text.len(), 0);
        self.blocks.clear();
        self.aligned_users.clear();
        self.aided.clear();
        self.lethal = None;
        match self.isa.target {
            Target::X86_32 | Target::X86_64 => self.sweep(image),
            Target::Aarch64 => {
                self.lethal = encodings::find_aarch64(
                    &self.text,
                    CODE.start,
                    encodings::is_lethal_on_aarch64,
                );
                return stack_alignment::checkpoints(&self.text, CODE.start).collect();
            }
            _ => return self.riscv_hooks(),
        }
        let hooks = self.aided.iter().flat_map(|instruction| {
            let after =
                x86_aids::clears_upper_half(self.isa, instruction).then(|| instruction.next_ip());
            std::iter::once(instruction.ip()).chain(after)
        });
        hooks.collect()
    }

    /// Tries every parcel, since a hook in the middle of an instruction never runs.
    fn riscv_hooks(&self) -> Vec<u64> {
        let mut hooks = Vec::new();
        for address in self.text().step_by(2) {
            let bytes = self.bytes_at(address);
            if SingleOp::decode(bytes).is_some() {
                hooks.extend([address, address + 4]);
            } else if RiscvMinMax::decode(bytes).is_some() {
                hooks.push(address);
            }
        }
        hooks.sort_unstable();
        hooks
    }

    /// Decodes from the start of each function to the start of the next.
    fn sweep(&mut self, image: &Image) {
        let text = self.text();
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
            if alignment == Alignment::CheckHere || x86_aids::needs_help(self.isa, &instruction) {
                self.aided.push(instruction);
            }
            if x86_aids::is_lethal(&instruction) {
                self.lethal = Some(instruction.ip());
            }
            if instruction.flow_control() != FlowControl::Next {
                self.tracker.restart();
            }
        }
    }

    pub fn aided(&self, address: u64) -> Option<&Instruction> {
        let index = self.aided.binary_search_by_key(&address, Instruction::ip).ok()?;
        Some(&self.aided[index])
    }

    pub fn bytes_at(&self, address: u64) -> &[u8] {
        self.text.get(address.wrapping_sub(CODE.start) as usize..).unwrap_or_default()
    }

    pub fn decode(&self, address: u64) -> Instruction {
        x86::decode(self.isa, self.bytes_at(address), address)
    }

    /// The block, and the instructions whose operands must be aligned as it starts.
    pub fn at(&mut self, address: u64, size: u32) -> (&Block, &[Instruction]) {
        let offset = address.wrapping_sub(CODE.start) as usize;
        let known = self.starts.get(offset).and_then(|start| (*start as usize).checked_sub(1));
        let index = known.filter(|index| self.blocks[*index].size == size).unwrap_or_else(|| {
            let block = self.summarize(address, size);
            self.blocks.push(block);
            if let Some(start) = self.starts.get_mut(offset) {
                *start = self.blocks.len() as u32;
            }
            self.blocks.len() - 1
        });
        let block = &self.blocks[index];
        (block, &self.aligned_users[block.aligned_users.clone()])
    }

    #[cold]
    fn summarize(&mut self, address: u64, size: u32) -> Block {
        let (block, bytes) = (Block { size, ..Block::default() }, self.bytes_at(address));
        let own = &bytes[..bytes.len().min(size as usize)];
        match self.isa.target {
            _ if bytes.is_empty() => Block { stop: Some((Cause::Fetch, address)), ..block },
            Target::Aarch64 => {
                let unfit =
                    encodings::find_aarch64(own, address, encodings::is_miscomputed_on_aarch64);
                Block { instructions: size / 4, stop: unfit.map(|pc| (Cause::Unfit, pc)), ..block }
            }
            Target::Riscv64 => {
                let instructions = || encodings::riscv_instructions(own);
                let skipped =
                    instructions().find(|(_, parcel)| encodings::is_skipped_on_riscv(*parcel));
                let stop = skipped.map(|(offset, _)| (Cause::Unfit, address + offset as u64));
                Block { instructions: instructions().count() as u32, stop, ..block }
            }
            _ => self.summarize_x86(address, block),
        }
    }

    fn summarize_x86(&mut self, address: u64, mut block: Block) -> Block {
        let first_user = self.aligned_users.len();
        let mut decoder =
            x86::decoder(self.isa, &self.text[(address - CODE.start) as usize..], address);
        let mut instruction = Instruction::default();
        // unicorn gets all but the zero flag wrong after `cmpxchg8b` and `cmpxchg16b`.
        let mut wrong_flags = 0;
        self.tracker.restart();
        // unicorn gives no size to a block that starts with an instruction it cannot decode.
        while block.stop.is_none() && decoder.ip() < address + u64::from(block.size.max(1)) {
            decoder.decode_out(&mut instruction);
            block.instructions += 1;
            block.barriers += u32::from(x86::is_barrier(&instruction));
            let alignment = self.tracker.step(&instruction);
            if alignment == Alignment::CheckAtStart {
                self.aligned_users.push(instruction);
            }
            block.may_hide_faults |= x86::is_x87(&instruction)
                || alignment == Alignment::CheckHere && self.aided(instruction.ip()).is_none();
            let cause = self.obstacle(&instruction, wrong_flags);
            block.stop = cause.map(|cause| (cause, instruction.ip()));
            wrong_flags = x86_aids::wrong_flags_after(&instruction, wrong_flags);
        }
        Block { aligned_users: first_user..self.aligned_users.len(), ..block }
    }

    fn obstacle(&self, instruction: &Instruction, wrong_flags: u32) -> Option<Cause> {
        let lacks_help = || {
            x86_aids::needs_help(self.isa, instruction) && self.aided(instruction.ip()).is_none()
        };
        match instruction.mnemonic() {
            Mnemonic::INVALID => Some(Cause::Instruction),
            Mnemonic::Syscall | Mnemonic::Sysenter | Mnemonic::Int => Some(Cause::SystemCall),
            _ if !x86::unicorn_is_fit_for(instruction) || lacks_help() => Some(Cause::Unfit),
            _ if wrong_flags != 0 && instruction.rflags_read() & wrong_flags != 0 => {
                Some(Cause::Unfit)
            }
            // unicorn runs code in the most privileged mode.
            _ if instruction.is_privileged() => Some(Cause::Protection),
            _ => None,
        }
    }
}
