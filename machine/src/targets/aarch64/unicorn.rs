//! aarch64 on unicorn: its set-up, and the instructions that it gets wrong and does not reject.

use unicorn_engine::{Arch, Arm64CpuModel, Mode, RegisterARM64};

use super::stack_alignment;
use crate::address_space::CODE;
use crate::exec::emulator::{
    BlockSummary, Corrections, StatusRegisters, Stop, TextScan, Uc, UnicornModel, stack_pointer,
};
use crate::exec::{Cause, GuestMemory};
use crate::loader::Image;
use crate::targets::CodeAt;

pub const MODEL: UnicornModel = UnicornModel {
    arch: Arch::ARM64,
    mode: Mode::LITTLE_ENDIAN,
    cpu: Some(Arm64CpuModel::MAX as i32),
    sets_page_size: true,
    int_register: |index| match index {
        29 => RegisterARM64::X29 as i32,
        30 => RegisterARM64::X30 as i32,
        31 => RegisterARM64::SP as i32,
        _ => RegisterARM64::X0 as i32 + i32::from(index),
    },
    first_vector: RegisterARM64::Q0 as i32,
    program_counter: RegisterARM64::PC as i32,
    status: StatusRegisters {
        ids: &[RegisterARM64::NZCV as i32, RegisterARM64::FPCR as i32],
        written: 1,
        write: |registers, values| values[0] = registers.flags.into(),
        read: |values, registers| registers.modes = values[1] as u64,
    },
    initial_state: &[(RegisterARM64::CPACR_EL1 as i32, 3 << 20)],
    // QEMU's numbers for an undefined instruction and a breakpoint.
    exception: |number, pc| {
        (if matches!(number, 1 | 7) { Cause::Instruction } else { Cause::Protection }, pc)
    },
    silent_stop: Cause::Protection,
    // Only atomic instructions both read and write.
    is_atomic: |_| true,
    corrections: |_| Box::new(Aarch64Corrections::default()),
};

#[derive(Default)]
struct Aarch64Corrections {
    /// Whether `sp` was misaligned when it was last seen.
    is_stack_misaligned: bool,
}

impl Aarch64Corrections {
    fn check_stack(&mut self, unicorn: &Uc, code: CodeAt) -> Option<Stop> {
        self.is_stack_misaligned = !stack_pointer(code.isa, unicorn).is_multiple_of(16);
        self.is_stack_misaligned.then_some(())?;
        Some((Cause::MisalignedStack, stack_alignment::first_access(code.bytes, code.address)?))
    }
}

impl Corrections for Aarch64Corrections {
    fn load(&mut self, image: &Image) -> TextScan {
        let text = image.instructions_at(CODE.start);
        TextScan {
            hooks: stack_alignment::checkpoints(text, CODE.start).collect(),
            aborts_at: find(text, CODE.start, aborts_unicorn),
        }
    }

    fn summarize(&mut self, code: CodeAt, size: u32) -> BlockSummary {
        let own = &code.bytes[..code.bytes.len().min(size as usize)];
        let stop = find(own, code.address, is_miscomputed).map(|pc| (Cause::Unfit, pc));
        BlockSummary { instructions: size / 4, stop, ..BlockSummary::default() }
    }

    fn start(&mut self) {
        self.is_stack_misaligned = false;
    }

    fn before_block(&mut self, unicorn: &Uc, code: CodeAt, _: &BlockSummary) -> Option<Stop> {
        if self.is_stack_misaligned { self.check_stack(unicorn, code) } else { None }
    }

    fn before_instruction(
        &mut self,
        unicorn: &mut Uc,
        _: &GuestMemory,
        code: CodeAt,
    ) -> Option<Stop> {
        self.check_stack(unicorn, code)
    }
}

/// Whether unicorn aborts the process on translating this instruction: the half-precision
/// `famax`, `famin` and `fscale`.
fn aborts_unicorn(word: u32) -> bool {
    word & 0x9fe0_fc00 == 0x0ec0_1c00 || word & 0xbfe0_fc00 == 0x2ec0_3c00
}

/// Whether this is `ldsmax` or `ldsmin` of less than 64 bits, which unicorn compares as unsigned.
fn is_miscomputed(word: u32) -> bool {
    word & 0x3f20_ec00 == 0x3820_4000 && word >> 30 != 3
}

/// The address of the first instruction that passes `test`, in `bytes` at `start`.
fn find(bytes: &[u8], start: u64, test: fn(u32) -> bool) -> Option<u64> {
    let index = bytes.as_chunks().0.iter().position(|word| test(u32::from_le_bytes(*word)))?;
    Some(start + 4 * index as u64)
}
