//! Makes up for what unicorn omits or gets wrong in x86 instructions that compilers really use.

use iced_x86::{Instruction, Mnemonic, OpKind, Register, RflagsBits};
use phidiff_ir::Target;

use crate::exec::GuestMemory;
use crate::exec::emulator::Uc;
use crate::targets::Isa;

/// Whether unicorn aborts the process on translating this instruction, which is invalid.
pub fn aborts_unicorn(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    instruction.has_lock_prefix()
        && matches!(instruction.mnemonic(), Bt | Bts | Btr | Btc)
        && instruction.op0_kind() == OpKind::Register
}

/// Whether unicorn runs this instruction properly only with a hook before it.
///
/// `cmpxchg8b` takes its flags from state that is stale unless a hook has brought it up to date.
/// Without one, garbage can reach the direction and trap flags.
pub fn needs_help(isa: &Isa, instruction: &Instruction) -> bool {
    is_wide_cmpxchg(instruction) || clears_upper_half(isa, instruction)
}

fn is_wide_cmpxchg(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Cmpxchg8b | Mnemonic::Cmpxchg16b)
}

/// The flags that are wrong after an instruction, given those that were wrong before it.
pub fn wrong_flags_after(instruction: &Instruction, before: u32) -> u32 {
    match before {
        _ if is_wide_cmpxchg(instruction) => {
            RflagsBits::OF | RflagsBits::SF | RflagsBits::AF | RflagsBits::CF | RflagsBits::PF
        }
        0 => 0,
        _ => before & !instruction.rflags_modified(),
    }
}

/// Whether unicorn clears the upper half of a register that the processor may leave alone.
pub fn clears_upper_half(isa: &Isa, instruction: &Instruction) -> bool {
    use iced_x86::Code::*;
    isa.target == Target::X86_64
        && matches!(instruction.code(), Cmpxchg_rm32_r32 | Bsf_r32_rm32 | Bsr_r32_rm32)
}

/// A register that the coming instruction must leave whole.
pub struct UpperHalf {
    register: i32,
    value: u64,
}

impl UpperHalf {
    /// A successful `cmpxchg` and a scan of zero do not write their register.
    pub fn at_risk(
        isa: &Isa,
        unicorn: &Uc,
        memory: &GuestMemory,
        instruction: &Instruction,
    ) -> Option<Self> {
        if !clears_upper_half(isa, instruction) {
            return None;
        }
        let kept = if instruction.mnemonic() == Mnemonic::Cmpxchg {
            Register::EAX
        } else {
            let scanned = match instruction.op_kind(1) {
                OpKind::Register => read(isa, unicorn, instruction.op_register(1))? as u32,
                _ => memory.load(operand_address(isa, unicorn, instruction)?, 4).ok()? as u32,
            };
            (scanned == 0).then(|| instruction.op0_register())?
        };
        let value = read(isa, unicorn, kept)?;
        Some(Self { register: (isa.unicorn.int_register)(kept.number() as u8), value })
    }

    /// A `cmpxchg` has failed if the low half is new. The rival keeps that from being known before.
    pub fn restore(self, unicorn: &mut Uc) {
        if unicorn.reg_read(self.register).is_ok_and(|now| now as u32 == self.value as u32) {
            unicorn.reg_write(self.register, self.value).expect("unicorn knows the register");
        }
    }
}

/// The whole of the general register that `register` is part of. Segments start at 0.
fn read(isa: &Isa, unicorn: &Uc, register: Register) -> Option<u64> {
    if !register.is_gpr() {
        return Some(0);
    }
    unicorn.reg_read((isa.unicorn.int_register)(register.full_register().number() as u8)).ok()
}

fn operand_address(isa: &Isa, unicorn: &Uc, instruction: &Instruction) -> Option<u64> {
    let operand = instruction.op_kinds().position(|kind| kind == OpKind::Memory)?;
    instruction.virtual_address(operand as u32, 0, |register, _, _| read(isa, unicorn, register))
}

pub fn is_misaligned(isa: &Isa, unicorn: &Uc, instruction: &Instruction) -> bool {
    operand_address(isa, unicorn, instruction).is_some_and(|address| address % 16 != 0)
}
