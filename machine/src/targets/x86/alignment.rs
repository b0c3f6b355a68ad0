//! Works out which of a block's SSE operands need their alignment checked, and when.

use iced_x86::{
    Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess, Register,
};
use smallvec::SmallVec;

use super::instructions;

/// When the alignment of an instruction's operand has to be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    /// It needs none, or is known to be as good as that of an earlier operand.
    Never,
    /// The registers in its address have the low bits that they had when the tracker started.
    CheckAtStart,
    CheckHere,
}

/// An address, as far as its remainder by 16 goes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Residue {
    base: Register,
    index: Register,
    scale: u32,
    displacement: u64,
}

impl Residue {
    fn registers(self) -> u16 {
        bit(self.base) | bit(self.index)
    }
}

fn bit(register: Register) -> u16 {
    if register.is_gpr() { 1 << register.full_register().number() } else { 0 }
}

/// Follows straight-line code, to check alignment with as few hooks as possible: a hook doubles the
/// cost of translating its instruction, while the block's hook is there anyway.
pub struct AlignmentTracker {
    info: InstructionInfoFactory,
    /// The instructions since the last operand that needed alignment. Most code has no such
    /// operand, so what they write is worked out late.
    pending: Vec<Instruction>,
    changed: u16,
    checked: SmallVec<[Residue; 4]>,
}

impl AlignmentTracker {
    pub fn new() -> Self {
        Self {
            info: InstructionInfoFactory::new(),
            pending: vec![],
            changed: 0,
            checked: SmallVec::new(),
        }
    }

    pub fn restart(&mut self) {
        self.pending.clear();
        self.changed = 0;
        self.checked.clear();
    }

    pub fn step(&mut self, instruction: &Instruction) -> Alignment {
        let alignment = if instructions::needs_alignment(instruction) {
            self.judge(instruction)
        } else {
            Alignment::Never
        };
        self.pending.push(*instruction);
        alignment
    }

    fn judge(&mut self, instruction: &Instruction) -> Alignment {
        let changed = self
            .pending
            .drain(..)
            .fold(0, |all, earlier| all | low_bits_changed(&mut self.info, &earlier));
        self.changed |= changed;
        self.checked.retain(|residue| residue.registers() & changed == 0);
        let residue = Residue {
            base: instruction.memory_base(),
            index: instruction.memory_index(),
            scale: instruction.memory_index_scale(),
            displacement: instruction.memory_displacement64() % 16,
        };
        if (residue.registers() == 0 && residue.displacement == 0)
            || self.checked.contains(&residue)
        {
            return Alignment::Never;
        }
        self.checked.push(residue);
        if residue.registers() & self.changed == 0 {
            Alignment::CheckAtStart
        } else {
            Alignment::CheckHere
        }
    }
}

/// The general registers whose remainder by 16 the instruction may change.
fn low_bits_changed(info: &mut InstructionInfoFactory, instruction: &Instruction) -> u16 {
    let is_addition = matches!(instruction.mnemonic(), Mnemonic::Add | Mnemonic::Sub);
    if is_addition && instruction.try_immediate(1).is_ok_and(|amount| amount % 16 == 0) {
        return 0;
    }
    let used =
        info.info_options(instruction, InstructionInfoOptions::NO_MEMORY_USAGE).used_registers();
    let written =
        used.iter().filter(|used| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead));
    written.fold(0, |all, used| all | bit(used.register()))
}
