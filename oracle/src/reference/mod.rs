//! What the interpreter expects of a case, in the terms that the executors compare with.

mod coverage;
mod image;
mod map;
mod noise;
mod observation;
mod optimised;
mod reasons;
mod show;
mod value;

pub use coverage::Coverage;
pub(crate) use coverage::Numbering;
pub use image::*;
pub use map::*;
pub use noise::*;
pub use observation::*;
use phidiff_ir::{Call, Case, GlobalId, Target};
pub use reasons::*;
pub use value::*;

use crate::Interpreter;

/// What an [`Interpreter`] has worked out about its module, without a borrow of that module.
#[derive(Clone, Debug)]
pub struct Setting {
    pub(crate) target: Target,
    pub(crate) map: MemoryMap,
    pub(crate) initial_memory: MemoryImage,
    pub(crate) function_addresses: Vec<FunctionAddress>,
    pub(crate) coverage: Coverage,
}

/// The interpreter's judgement of every call of a case.
#[derive(Clone, Debug)]
pub struct Reference<'case> {
    pub case: &'case Case,
    pub target: Target,
    pub map: MemoryMap,
    /// Global memory before each call. A global that is only declared holds zeros.
    pub initial_memory: MemoryImage,
    /// The places in `initial_memory` that only the loader can fill.
    pub function_addresses: Vec<FunctionAddress>,
    /// One for each of the case's calls.
    pub runs: Vec<Result<Run, Inconclusive>>,
    /// What the conclusive calls executed.
    pub coverage: Coverage,
    /// [For an optimiser](Self::for_optimiser), the internal globals whose address is not compared.
    pub movable_globals: Option<Vec<GlobalId>>,
}

impl<'case> Reference<'case> {
    /// Interprets the calls of a verified case.
    pub fn new(case: &'case Case, target: Target) -> Result<Self, Unsupported> {
        let mut interpreter = Interpreter::new(&case.module, target)?;
        interpreter.set_noise(case.noise);
        interpreter.set_rival(case.rival.as_ref());
        let runs = case.calls.iter().map(|call| interpreter.run(call)).collect();
        Ok(Self::from_runs(case, interpreter.setting(), runs))
    }

    /// Takes the runs that an interpreter has already made: one for each call, with the case's
    /// module, noise and rival.
    pub fn from_runs(
        case: &'case Case,
        setting: Setting,
        runs: Vec<Result<Run, Inconclusive>>,
    ) -> Self {
        let Setting { target, map, initial_memory, function_addresses, mut coverage } = setting;
        for run in runs.iter().flatten() {
            coverage.add(&run.coverage);
        }
        Self {
            case,
            target,
            map,
            initial_memory,
            function_addresses,
            runs,
            coverage,
            movable_globals: None,
        }
    }

    /// The calls that have an expected observation, each with its index in the case.
    pub fn conclusive(&self) -> impl Iterator<Item = (usize, &'case Call, &Run)> {
        let calls = self.case.calls.iter().zip(&self.runs).enumerate();
        calls.filter_map(|(index, (call, run))| Some((index, call, run.as_ref().ok()?)))
    }

    /// The conclusive calls whose stated `== result` is not the interpreter's. A lane that either
    /// side leaves unknown agrees with anything.
    pub fn contradicted_calls(&self) -> impl Iterator<Item = (usize, &'case Call, &Run)> {
        self.conclusive().filter(|(_, call, run)| {
            match (&call.expected, run.observation.result()) {
                (None, _) => false,
                (Some(_), None) => true,
                (Some(stated), Some(result)) => {
                    stated.lanes.iter().zip(&result.lanes).enumerate().any(
                        |(index, (stated, lane))| {
                            let ty = result.lane_type(index);
                            let stated = self.map.resolve(*stated, self.target.scalar_bits(ty));
                            stated.bits().is_some_and(|bits| !lane.allows(ty, bits))
                        },
                    )
                }
            }
        })
    }
}
