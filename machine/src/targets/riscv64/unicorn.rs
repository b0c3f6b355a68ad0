//! riscv64 on unicorn: its set-up, and the instructions that it gets wrong and does not reject.

use unicorn_engine::{Arch, Mode, RegisterRISCV};

use super::nan_boxing::{self, Repair, SingleOp};
use crate::exec::emulator::{
    BlockSummary, Corrections, StatusRegisters, Stop, TextScan, Uc, UnicornModel,
};
use crate::exec::{Cause, GuestMemory};
use crate::loader::Image;
use crate::targets::CodeAt;

pub const MODEL: UnicornModel = UnicornModel {
    arch: Arch::RISCV,
    mode: Mode::RISCV64,
    cpu: None,
    sets_page_size: false,
    int_register: |index| RegisterRISCV::X0 as i32 + i32::from(index),
    first_vector: RegisterRISCV::F0 as i32,
    program_counter: RegisterRISCV::PC as i32,
    status: StatusRegisters {
        ids: &[RegisterRISCV::FRM as i32],
        written: 0,
        write: |_, _| {},
        read: |values, registers| registers.modes = values[0] as u64,
    },
    initial_state: &[(RegisterRISCV::MSTATUS as i32, 0x6000)],
    // 2 is an illegal instruction. unicorn has already stepped over the one that raised it.
    exception: |number, pc| {
        (if number == 2 { Cause::Instruction } else { Cause::Protection }, pc.wrapping_sub(4))
    },
    silent_stop: Cause::Instruction,
    // Only atomic instructions both read and write.
    is_atomic: |_| true,
    corrections: |_| Box::new(RiscvCorrections::default()),
};

#[derive(Default)]
struct RiscvCorrections {
    /// What to put back before the next instruction.
    boxing: Option<Repair>,
}

impl Corrections for RiscvCorrections {
    /// Tries every parcel, since a hook in the middle of an instruction never runs.
    fn load(&mut self, image: &Image) -> TextScan {
        let mut hooks = Vec::new();
        for address in image.text().step_by(2) {
            let bytes = image.instructions_at(address);
            if SingleOp::decode(bytes).is_some() {
                hooks.extend([address, address + 4]);
            } else if MinMax::decode(bytes).is_some() {
                hooks.push(address);
            }
        }
        hooks.sort_unstable();
        TextScan { hooks, aborts_at: None }
    }

    fn summarize(&mut self, code: CodeAt, size: u32) -> BlockSummary {
        let own = &code.bytes[..code.bytes.len().min(size as usize)];
        let skipped = instructions(own).find(|(_, parcel)| is_skipped(*parcel));
        let stop = skipped.map(|(offset, _)| (Cause::Unfit, code.address + offset as u64));
        BlockSummary {
            instructions: instructions(own).count() as u32,
            stop,
            ..BlockSummary::default()
        }
    }

    fn start(&mut self) {
        self.boxing = None;
    }

    fn before_block(&mut self, _: &Uc, _: CodeAt, _: &BlockSummary) -> Option<Stop> {
        None
    }

    fn before_instruction(
        &mut self,
        unicorn: &mut Uc,
        _: &GuestMemory,
        code: CodeAt,
    ) -> Option<Stop> {
        if let Some(repair) = self.boxing.take() {
            repair.apply(unicorn);
        }
        self.boxing = SingleOp::decode(code.bytes).map(|op| op.prepare(unicorn));
        let float = |number| nan_boxing::read(unicorn, number);
        MinMax::decode(code.bytes)?.is_miscomputed(float).then_some((Cause::Unfit, code.address))
    }
}

/// Whether unicorn silently skips this compressed instruction, as it does those of Zcb.
fn is_skipped(parcel: u16) -> bool {
    parcel & 0xe003 == 0x8000 || parcel & 0xfc43 == 0x9c41
}

/// An `fmin` or `fmax`. Given a signalling NaN, unicorn's gives a NaN and not the other operand.
#[derive(Clone, Copy)]
struct MinMax(u32);

impl MinMax {
    fn decode(bytes: &[u8]) -> Option<Self> {
        let word = u32::from_le_bytes(*bytes.first_chunk()?);
        (word & 0xfc00_607f == 0x2800_0053).then_some(Self(word))
    }

    /// `read` gives the bits of a floating register by its number.
    fn is_miscomputed(self, read: impl Fn(u32) -> u64) -> bool {
        let is_double = self.0 >> 25 & 1 != 0;
        let is_signalling = |bits: u64| match is_double {
            true => f64::from_bits(bits).is_nan() && bits >> 51 & 1 == 0,
            false => f32::from_bits(bits as u32).is_nan() && bits >> 22 & 1 == 0,
        };
        [15, 20].into_iter().any(|field| is_signalling(read(self.0 >> field & 31)))
    }
}

/// The offset and first 16 bits of each instruction in `bytes`.
fn instructions(bytes: &[u8]) -> impl Iterator<Item = (usize, u16)> {
    let at =
        |offset: usize| Some((offset, u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?)));
    std::iter::successors(at(0), move |(offset, parcel)| {
        at(offset + if parcel & 3 == 3 { 4 } else { 2 })
    })
}
