//! Checks what a program promises about its effects: `!invariant.load`, and the attributes in
//! [`FunctionPromises`]. A compiler may rely on them, so a run that breaks one has no verdict.
//!
//! - No byte that an invariant load reads may be written at any time of the run, before or after.
//!   That rules out the stack, which holds nothing until it is written.
//! - `readonly`, `writeonly` and `readnone` hold for a function and all that it calls. They do not
//!   cover the allocas made since it was entered, nor reading constants. A call to a declared
//!   function, a trap, a fence and a volatile or ordered access each count as reading and as
//!   writing.
//!
//! Only a program that makes such a promise pays for these checks.

use fixedbitset::FixedBitSet;
use phidiff_ir::{EntityRef, Flags, FunctionPromises, Module, Ordering};

use super::Execution;
use crate::interpreter::memory::{Access, Place};
use crate::interpreter::program::{Action, Callee, Step};
use crate::reference::{LaneValue, Object, Reason};

pub fn are_promised(module: &Module) -> bool {
    module.functions.values().any(|function| function.promises != FunctionPromises::default())
        || module
            .bodies()
            .any(|(_, body)| body.insts().any(|it| it.flags.contains(Flags::INVARIANT)))
}

#[derive(Default)]
pub struct Effects {
    /// Bytes of global memory.
    written: FixedBitSet,
    invariant: FixedBitSet,
    /// Whether the running instruction is an invariant load.
    loads_invariant: bool,
    /// One for each call that has not returned.
    limits: Vec<Limits>,
}

/// What a call may do, by its own function's promises and those of its callers.
#[derive(Clone, Copy, Default)]
struct Limits {
    /// If present, it may read only constants and the stack from this offset on.
    reads_from: Option<usize>,
    /// If present, it may write only the stack from this offset on.
    writes_from: Option<usize>,
    must_return: bool,
}

fn require(holds: bool) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(Reason::BrokenPromise) }
}

impl Execution<'_, '_> {
    /// Comes before each step, and so before a function's first `alloca`.
    pub(super) fn check_step(&mut self, step: &Step) -> Result<(), Reason> {
        let Some(effects) = &mut self.effects else { return Ok(()) };
        let (program, state) = (self.program, &*self.state);
        let promises = program.module.functions[self.function].promises;
        effects.loads_invariant = step.flags.contains(Flags::INVARIANT);
        effects.limits.truncate(state.frames.len());
        let mut limits = effects.limits.last().copied().unwrap_or_default();
        if effects.limits.len() < state.frames.len() {
            require(!promises.no_recurse || state.activations[self.function.index()] == 1)?;
            let own_stack = state.memory.stack.bytes.len();
            limits.reads_from = promises.no_read.then_some(own_stack).or(limits.reads_from);
            limits.writes_from = promises.no_write.then_some(own_stack).or(limits.writes_from);
            limits.must_return |= promises.will_return;
            effects.limits.push(limits);
        }

        let is_visible = match step.action {
            Action::Return => return self.check_return(step, promises),
            Action::Trap => return require(!limits.must_return && limits.is_free()),
            Action::Call { .. } => match self.scalar(step.operands[0]) {
                LaneValue::Address { object: Object::Function(callee), .. } => {
                    matches!(program.routines[callee].callee, Callee::Declared)
                }
                _ => false,
            },
            Action::Fence(_) | Action::AtomicRmw(_) | Action::CmpXchg => true,
            Action::Load { ordering, .. } | Action::Store { ordering, .. } => {
                ordering > Some(Ordering::Unordered)
            }
            _ => false,
        };
        require(limits.is_free() || !(is_visible || step.flags.contains(Flags::VOLATILE)))
    }

    fn check_return(&self, step: &Step, promises: FunctionPromises) -> Result<(), Reason> {
        require(!promises.no_return)?;
        let body = self.program.module.functions[self.function].body.as_ref();
        let Some((index, body)) = promises.returned.zip(body) else { return Ok(()) };
        let param = self.program.routines[self.function].registers[body.params[index]];
        let [argument, result] =
            [param, step.operands[0]].map(|it| &self.state.registers[it.lanes()]);
        // Two unknown values need not be the same.
        let is_known =
            |lane: &LaneValue| matches!(lane, LaneValue::Known(_) | LaneValue::Address { .. });
        require(argument == result && result.iter().all(is_known))
    }

    /// Comes before each access, which goes through `pointer` to `place`.
    #[cold]
    pub(super) fn check_access(
        &mut self,
        pointer: LaneValue,
        access: Access,
        place: &Place,
    ) -> Result<(), Reason> {
        let Some(effects) = &mut self.effects else { return Ok(()) };
        let limits = effects.limits.last().copied().unwrap_or_default();
        let limit = if access.writes { limits.writes_from } else { limits.reads_from };
        let bytes = match place {
            Place::Stack(bytes) => {
                return require(
                    !effects.loads_invariant && limit.is_none_or(|own| own <= bytes.start),
                );
            }
            Place::Global(bytes) => bytes.clone(),
        };
        let as_write = self.state.memory.locate(pointer, Access { writes: true, ..access });
        require(limit.is_none() || matches!(as_write, Err(Reason::ReadOnly)))?;

        let Effects { written, invariant, loads_invariant, .. } = &mut **effects;
        let (marked, forbidden) = match (access.writes, *loads_invariant) {
            (true, _) => (written, invariant),
            (false, true) => (invariant, written),
            (false, false) => return Ok(()),
        };
        marked.grow(bytes.end);
        forbidden.grow(bytes.end);
        marked.insert_range(bytes.clone());
        require(!forbidden.contains_any_in_range(bytes))
    }
}

impl Effects {
    /// `rival` is the global bytes that another thread writes.
    pub fn new(rival: std::ops::Range<usize>) -> Self {
        Self { written: rival.collect(), ..Self::default() }
    }
}

impl Limits {
    fn is_free(self) -> bool {
        self.reads_from.is_none() && self.writes_from.is_none()
    }
}
