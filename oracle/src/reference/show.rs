//! A call's expected observation, for people to read.

use std::fmt::{self, Display, Formatter};

use phidiff_ir::Symbol;

use super::{ByteValue, Ending, Inconclusive, MemoryImage, Observation, Reference};

/// The most calls to declared functions and the most lines of changed memory that are listed.
const MAX_LINES: usize = 32;
const BYTES_PER_LINE: usize = 16;

impl Reference<'_> {
    /// The call with this index and what it does, on lines that each end with a newline.
    pub fn show(&self, index: usize) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "{}", self.case.module.show_call(&self.case.calls[index]))?;
            match &self.runs[index] {
                Ok(run) => self.show_observation(f, &run.observation),
                Err(why) => writeln!(f, "  inconclusive: {}", self.explain(*why)),
            }
        })
    }

    /// The reason, with the instruction at which the run stopped.
    pub fn explain(&self, why: Inconclusive) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "{why}")?;
            let Some(site) = why.site else { return Ok(()) };
            let function = &self.case.module.functions[site.function];
            let Some(body) = &function.body else { return Ok(()) };
            let (lines, block) = (self.case.module.lines(body), &body.blocks[site.block]);
            let line = match block.insts.get(site.index) {
                Some(inst) => lines.inst(inst).to_string(),
                None => lines.terminator(&block.terminator).to_string(),
            };
            write!(f, " at `{line}` in @{}", function.name)
        })
    }

    fn show_observation(&self, f: &mut Formatter, observation: &Observation) -> fmt::Result {
        for call in observation.declared_calls.iter().take(MAX_LINES) {
            let args: Vec<_> = call.args.iter().map(ToString::to_string).collect();
            let name = self.case.module.name(Symbol::Function(call.function));
            writeln!(f, "  calls @{name}({})", args.join(", "))?;
        }
        if observation.declared_calls.len() > MAX_LINES {
            writeln!(f, "  makes {} more calls", observation.declared_calls.len() - MAX_LINES)?;
        }
        observation.memory.iter().try_for_each(|memory| self.show_changes(f, memory))?;
        match &observation.ending {
            Ending::Returned(Some(result)) => writeln!(f, "  returns {result}"),
            Ending::Returned(None) => writeln!(f, "  returns"),
            Ending::Trapped => writeln!(f, "  traps"),
        }
    }

    fn show_changes(&self, f: &mut Formatter, memory: &MemoryImage) -> fmt::Result {
        let mut changed = memory.changed_addresses().peekable();
        for _ in 0..MAX_LINES {
            let Some(start) = changed.next() else { return Ok(()) };
            let mut end = start + 1;
            while end < start + BYTES_PER_LINE as u64 && changed.next_if_eq(&end).is_some() {
                end += 1;
            }
            let Some(global) = self.map.global_at(start) else { continue };
            let name = self.case.module.name(Symbol::Global(global));
            write!(f, "  changes @{name}+{} to", start - self.map.address(global))?;
            (start..end).try_for_each(|address| write!(f, " {}", memory.byte(address)))?;
            writeln!(f)?;
        }
        match changed.count() {
            0 => Ok(()),
            more => writeln!(f, "  changes {more} more bytes"),
        }
    }
}

/// Two hexadecimal digits if all bits are known, and otherwise `?` for each bit that is not.
impl Display for ByteValue {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let bit = |bit: u8| match (self.known >> bit & 1, self.bits >> bit & 1) {
            (0, _) => '?',
            (_, value) => char::from(b'0' + value),
        };
        match self.known {
            u8::MAX => write!(f, "{:02x}", self.bits),
            0 => f.write_str("??"),
            _ => write!(f, "0b{}", (0..8).rev().map(bit).collect::<String>()),
        }
    }
}
