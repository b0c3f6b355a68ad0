//! What the harness asks about the instruction at which code stopped, whichever executor ran it.

use super::Isa;
use crate::exec::Cause;

/// The instruction that `bytes` start with.
#[derive(Clone, Copy)]
pub struct CodeAt<'a> {
    pub isa: &'a Isa,
    pub bytes: &'a [u8],
    pub address: u64,
}

pub struct InstructionSet {
    /// Whether these bytes start with an instruction that `llvm.trap` becomes.
    pub is_trap: fn(&[u8]) -> bool,
    /// How a message names the instruction.
    pub show: fn(CodeAt) -> String,
    /// Whether a protection fault in it means that its operand is misaligned.
    pub needs_alignment: fn(CodeAt) -> bool,
    /// Whether this fault of the instruction shows only that the executor lacks something.
    pub is_beyond_executor: fn(CodeAt, Cause) -> bool,
    /// What an executor needs to run it. This words a reason, and decides no verdict.
    pub extension: fn(CodeAt) -> Option<String>,
}

/// The name for the instructions whose bits under a mask have a value: `(mask, value, name)`.
pub type Pattern = (u32, u32, &'static str);

impl CodeAt<'_> {
    fn word(self) -> u32 {
        self.isa.instruction_order.read(&self.bytes[..self.bytes.len().min(4)]) as u32
    }

    /// Names the instruction by its first 32 bits, for a target with no disassembler.
    pub fn show_word(self) -> String {
        match self.bytes.len() {
            ..4 => "the instruction".to_owned(),
            _ => format!("the instruction {:#010x}", self.word()),
        }
    }

    /// Whether the bits under any of the masks have its value.
    pub fn matches(self, groups: &[(u32, u32)]) -> bool {
        groups.iter().any(|(mask, value)| self.word() & mask == *value)
    }

    /// The name of the first pattern that matches.
    pub fn look_up(self, patterns: &[Pattern]) -> Option<String> {
        let word = self.word();
        let found = patterns.iter().find(|(mask, value, _)| word & mask == *value);
        found.map(|(_, _, name)| (*name).to_owned())
    }
}
