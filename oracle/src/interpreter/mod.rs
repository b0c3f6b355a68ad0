//! The reference interpreter, which decides what a program means.
//!
//! It follows LLVM's Language Reference, and tracks for each lane and each byte how much is known.
//! Wherever there is doubt it knows less, so that legal code is never reported. `docs/semantics.md`
//! lists the decisions.

mod arithmetic;
mod execution;
mod library;
mod memory;
mod prepare;
mod program;
#[cfg(test)]
mod tests;

use execution::{Conditions, Execution, Finished, RivalCell, State, ValueObserver};
use memory::{Access, Format, Memory, Place};
use phidiff_ir::{Call, FuncId, Lane, Module, Rival, Symbol, Target, Value};
use program::PreparedModule;

use crate::reference::{
    Coverage, Inconclusive, LaneValue, MAX_STEPS, MemoryMap, Reason, Run, Setting, Unsupported,
};

/// The most accesses to the rival's cell that a call may make and still be run against the rival.
const MAX_RIVAL_ACCESSES: usize = 64;

/// Runs calls on one module, each from fresh memory.
pub struct Interpreter<'module> {
    program: PreparedModule<'module>,
    state: State,
    conditions: Conditions,
}

impl<'module> Interpreter<'module> {
    /// Prepares a verified module.
    pub fn new(module: &'module Module, target: Target) -> Result<Self, Unsupported> {
        Self::with_map(module, target, MemoryMap::new(module, target)?)
    }

    /// The same with the globals at other addresses.
    /// The same with the globals at other addresses.
    pub fn with_map(
        module: &'module Module,
        target: Target,
        map: MemoryMap,
    ) -> Result<Self, Unsupported> {
        let (program, registers) = prepare::prepare(module, target, &map)?;
        let state = State::new(Memory::new(module, target, map), registers, &program);
        let conditions =
            Conditions { noise: 0, step_limit: MAX_STEPS, rival: None, fails_spuriously: false };
        Ok(Self { program, state, conditions })
    }

    /// Seeds the results of calls to declared functions.
    pub fn set_noise(&mut self, noise: u64) {
        self.conditions.noise = noise;
    }

    /// Makes [`run`](Self::run) work out [`Run::rival_runs`].
    pub fn set_rival(&mut self, rival: Option<&Rival>) {
        self.conditions.rival = rival.and_then(|rival| self.rival_cell(rival));
    }

    /// The rival's cell, unless no program could write it atomically.
    fn rival_cell(&self, rival: &Rival) -> Option<RivalCell> {
        let memory = &self.state.memory;
        let format = Format::new(rival.value.ty, self.program.target);
        let [value] = rival.value.lanes[..] else { return None };
        let address =
            Lane::Address { symbol: Symbol::Global(rival.global), offset: rival.offset as i64 };
        let access = Access { size: format.size() as u64, align: 1, writes: true };
        let Ok(Place::Global(cell)) = memory.locate(memory.map.resolve(address, 64), access) else {
            return None;
        };
        let (start, value) = (cell.start, memory.map.resolve(value, format.width.into()));
        Some(RivalCell { start, format, value, writes_after: None, accesses: 0, is_misused: false })
    }

    /// Lowers the step budget of each call from [`MAX_STEPS`].
    pub fn set_step_limit(&mut self, steps: u64) {
        self.conditions.step_limit = steps.min(MAX_STEPS);
    }

    pub fn run(&mut self, call: &Call) -> Result<Run, Inconclusive> {
        let Finished { mut run, rival, .. } = self.run_reliably(call, self.conditions)?;
        let is_affordable = |rival: &RivalCell| {
            (1..=MAX_RIVAL_ACCESSES).contains(&rival.accesses)
                && run.steps * rival.accesses as u64 <= MAX_STEPS
        };
        if let Some(rival) = rival.filter(|rival| !rival.is_misused && is_affordable(rival)) {
            let placements = (0..=rival.accesses).map(|moment| self.run_with_rival(call, moment));
            run.rival_runs = placements.collect::<Option<_>>().unwrap_or_default();
        }
        Ok(run)
    }

    /// The run in which the rival writes after `moment` accesses to its cell.
    fn run_with_rival(&mut self, call: &Call, moment: usize) -> Option<Run> {
        let rival = RivalCell { writes_after: Some(moment), ..self.conditions.rival? };
        let conditions = Conditions { rival: Some(rival), ..self.conditions };
        let finished = self.run_reliably(call, conditions).ok()?;
        (!finished.rival?.is_misused).then_some(finished.run)
    }

    /// A run whose observation does not change when weak exchanges fail for no reason.
    fn run_reliably(
        &mut self,
        call: &Call,
        conditions: Conditions,
    ) -> Result<Finished, Inconclusive> {
        let finished = self.execute(call, conditions, None)?;
        if finished.weak_matches > 0 {
            let unlucky =
                self.execute(call, Conditions { fails_spuriously: true, ..conditions }, None)?;
            if unlucky.run.observation != finished.run.observation {
                return Err(Reason::WeakExchange.into());
            }
        }
        Ok(finished)
    }

    /// One plain run, with no rival and no spurious failures, that hands `observer` each parameter,
    /// phi and result as it is defined, to read or to change.
    pub fn run_watched(
        &mut self,
        call: &Call,
        mut observer: impl FnMut(FuncId, Value, &mut [LaneValue]),
    ) -> Result<Run, Inconclusive> {
        let conditions = Conditions { rival: None, ..self.conditions };
        Ok(self.execute(call, conditions, Some(&mut observer))?.run)
    }

    fn execute(
        &mut self,
        call: &Call,
        conditions: Conditions,
        observer: Option<ValueObserver>,
    ) -> Result<Finished, Inconclusive> {
        if !self.program.target.runs() {
            return Err(Reason::NotRun.into());
        }
        Execution::run(&self.program, &mut self.state, conditions, observer, call)
    }

    pub fn map(&self) -> &MemoryMap {
        &self.state.memory.map
    }

    pub fn empty_coverage(&self) -> Coverage {
        Coverage::empty(self.program.numbering.clone())
    }

    /// What [`Reference::from_runs`](crate::Reference::from_runs) needs beside the runs.
    pub fn setting(&self) -> Setting {
        let globals = &self.state.memory.globals;
        Setting {
            target: self.program.target,
            map: self.map().clone(),
            initial_memory: globals.initial_image(),
            function_addresses: globals.function_addresses.clone(),
            coverage: self.empty_coverage(),
        }
    }
}
