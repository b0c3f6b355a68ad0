//! When a difference is not the compiler's fault.

use super::describe::{self, Scene};
use super::{Cause, ExecKind, x86};
use crate::address_space::{self, STACK};
use crate::{Aspect, Difference, Verdict};

impl Scene<'_> {
    /// Why this fault may be no fault of the compiler's.
    pub fn excuse(&self, cause: Cause, page: u64, pc: u64) -> Option<String> {
        let bytes = self.image.instructions_at(pc);
        let overflowed = (STACK.start - (16 << 20)..STACK.start).contains(&page);
        if overflowed && self.run.stack_bytes > address_space::size(&STACK) as u64 / 1024 {
            return Some("the compiled code needs more stack than phidiff gives it".to_owned());
        }
        let is_beyond_executor = match cause {
            Cause::Unfit => true,
            _ if bytes.is_empty() || (self.isa.is_trap)(bytes) => false,
            _ if self.isa.is_x86() => x86::excuses(&x86::decode(self.isa, bytes, pc), cause),
            _ => cause == Cause::Instruction,
        };
        is_beyond_executor.then(|| {
            let advice = if self.isa.is_x86() { "; try the other --exec" } else { "" };
            format!("the executor cannot be trusted with {}{advice}", self.location(pc))
        })
    }

    /// Why a wrong byte here may be no fault of the compiler's.
    pub fn excuse_memory(&self, address: u64) -> Option<String> {
        let mut deleted = self.image.deleted_globals.iter();
        let global = deleted.find(|it| self.reference.map.range(**it).contains(&address))?;
        let name = &self.reference.case.module.globals[*global].name;
        Some(format!("the compiler has deleted the internal global @{name}, as it may"))
    }
}

/// Only the emulator has a rival and counts barriers. Only the processor notices every misaligned
/// operand, and an x87 stack that overflows and recovers. A native runaway has had its second run.
pub fn is_checkable_by_both(difference: &Difference, found_by: ExecKind) -> bool {
    match found_by {
        ExecKind::Unicorn => !matches!(difference.aspect, Aspect::Atomicity | Aspect::Barrier),
        ExecKind::Native => {
            !matches!(difference.aspect, Aspect::X87Stack | Aspect::Runaway)
                && !difference.actual.starts_with(describe::MISALIGNED_OPERAND)
        }
    }
}

pub fn refuted(difference: &Difference, found_by: ExecKind) -> Verdict {
    match found_by {
        ExecKind::Native => Verdict::EmulatorFault(format!(
            "unicorn finds nothing wrong, but the processor differs in {difference}"
        )),
        ExecKind::Unicorn => Verdict::EmulatorFault(format!(
            "the processor finds nothing wrong, but unicorn differs in {difference}"
        )),
    }
}
