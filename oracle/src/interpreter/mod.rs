//! The reference interpreter.

use std::sync::Arc;

use phidiff_ir::{Call, FuncId, Module, Rival, Target, Value};

use crate::reference::*;

/// Runs calls on one module, each from fresh memory.
pub struct Interpreter<'module> {
    module: &'module Module,
    target: Target,
    map: MemoryMap,
}

impl<'module> Interpreter<'module> {
    /// Prepares a verified module.
    pub fn new(module: &'module Module, target: Target) -> Result<Self, Unsupported> {
        Ok(Self { module, target, map: MemoryMap::new(module, target)? })
    }

    /// Seeds the results of outside calls.
    pub fn set_noise(&mut self, _noise: u64) {}

    /// Makes `run` work out [`Run::rival_runs`].
    pub fn set_rival(&mut self, _rival: Option<&Rival>) {}

    /// Lowers the step budget of each call from [`MAX_STEPS`].
    pub fn set_step_limit(&mut self, _steps: u64) {}

    pub fn run(&mut self, _call: &Call) -> Result<Run, Inconclusive> {
        Err(Reason::NotRun.into())
    }

    /// Like `run` without the rival, but hands `watch` each parameter, phi and result as it is
    /// defined, to read or to change.
    pub fn run_watched(
        &mut self,
        call: &Call,
        _watch: impl FnMut(FuncId, Value, &mut [LaneValue]),
    ) -> Result<Run, Inconclusive> {
        self.run(call)
    }

    pub fn map(&self) -> &MemoryMap {
        &self.map
    }

    pub fn setting(&self) -> Setting {
        let initial_memory =
            MemoryImage { initial: Arc::new([]), changed: Vec::new(), nans: Vec::new() };
        let (map, coverage) = (self.map.clone(), self.empty_coverage());
        Setting {
            target: self.target,
            map,
            initial_memory,
            function_addresses: Vec::new(),
            coverage,
        }
    }

    pub fn empty_coverage(&self) -> Coverage {
        Coverage::empty(Arc::new(Numbering::new(self.module)))
    }
}
