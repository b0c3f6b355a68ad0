//! When a difference is not the compiler's fault.

use super::describe::FailedCall;
use crate::Verdict;
use crate::address_space::{self, STACK};
use crate::exec::Cause;

impl FailedCall<'_> {
    /// The verdict on a fault that may be no fault of the compiler's.
    pub fn beyond_limits(&self, cause: Cause, page: u64, pc: u64) -> Option<Verdict> {
        let (code, instructions) = (self.code_at(pc), &self.isa.instructions);
        let overflowed = (STACK.start - (16 << 20)..STACK.start).contains(&page);
        if overflowed && self.run.stack_bytes > address_space::size(&STACK) as u64 / 1024 {
            let reason = "the compiled code needs more stack than phidiff gives it";
            return Some(Verdict::Withheld(reason.to_owned()));
        }
        let is_beyond_engine = match cause {
            Cause::Unfit => true,
            _ if code.bytes.is_empty() || (instructions.is_trap)(code.bytes) => false,
            _ => (instructions.is_beyond_executor)(code, cause),
        };
        is_beyond_engine.then(|| {
            let needed = (instructions.extension)(code);
            Verdict::Unfit(needed.unwrap_or_else(|| self.location(pc)))
        })
    }

    /// Why a wrong byte here may be no fault of the compiler's.
    pub fn deleted_global_at(&self, address: u64) -> Option<String> {
        let mut deleted = self.image.deleted_globals.iter();
        let global = deleted.find(|it| self.reference.map.range(**it).contains(&address))?;
        let name = &self.reference.case.module.globals[*global].name;
        Some(format!("the compiler has deleted the internal global @{name}, as it may"))
    }
}
