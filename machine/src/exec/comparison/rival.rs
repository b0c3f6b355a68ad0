//! Runs calls against another thread's write.
//!
//! The interpreter gives one allowed run for each place at which the write can land. The engine
//! makes the write before each access to the cell in turn, and the code must match some allowed run
//! every time.

use phidiff_ir::Rival;
use phidiff_oracle::{LaneValue, Run, ShownLane};

use super::{CallRun, Comparison, Halt, conclude};
use crate::exec::emulator::RivalWrite;
use crate::exec::harness::noise::Noise;
use crate::exec::harness::signals::Signals;
use crate::exec::{Engine, ExecError};
use crate::{Aspect, Difference, Verdict};

impl<'a> Comparison<'a> {
    /// The rival's write, if any call is to be run against it.
    pub fn rival_write(&self) -> Option<RivalWrite> {
        let Rival { global, offset, value } = self.reference.case.rival.as_ref()?;
        self.reference.conclusive().find(|(_, _, run)| !run.rival_runs.is_empty())?;
        let (map, bits) = (&self.reference.map, self.isa.target.bits(value.ty));
        Some(RivalWrite {
            address: map.address(*global) + offset,
            size: bits.div_ceil(8) as usize,
            value: map.resolve(*value.lanes.first()?, bits).bits()?,
            moment: None,
        })
    }

    /// Runs each call with the rival's write at every moment that the machine code offers.
    pub fn run_against(
        &mut self,
        engine: &mut dyn Engine,
        write: RivalWrite,
    ) -> Result<Verdict, ExecError> {
        let reference = self.reference;
        let mut calls = reference.conclusive().filter(|(_, _, run)| !run.rival_runs.is_empty());
        conclude(calls.try_for_each(|(index, _, run)| {
            self.try_each_moment(engine, write, self.plain_run(index, run))
        }))
    }

    /// Whether the case is among those that get the checks which cost the most.
    pub fn is_sampled(&self) -> bool {
        self.sample.chooses(self.reference.case, self.image)
    }

    /// Whether the case is a user's own, and not one of a campaign's many.
    pub fn is_thorough(&self) -> bool {
        self.sample.is_thorough(self.reference.case)
    }

    /// The calls that need a barrier or are to be run against the rival, the shortest first.
    pub fn threaded_calls(&self) -> Vec<(usize, &'a Run)> {
        let runs = self.reference.conclusive().map(|(index, _, run)| (index, run));
        let mut runs: Vec<_> = runs
            .filter(|(_, run)| !run.barriers.is_empty() || !run.rival_runs.is_empty())
            .collect();
        runs.sort_by_key(|(_, run)| run.steps);
        runs
    }

    /// Makes one of those calls, and then runs it against the rival if it is to be.
    pub fn run_threaded(
        &mut self,
        engine: &mut dyn Engine,
        index: usize,
        run: &'a Run,
    ) -> Result<Verdict, ExecError> {
        let call_run = self.plain_run(index, run);
        conclude(match self.rival_write().filter(|_| !run.rival_runs.is_empty()) {
            Some(write) => self.try_each_moment(engine, write, call_run),
            None => {
                engine.set_rival(None);
                self.queue(call_run).and_then(|()| self.flush(engine))
            }
        })
    }

    fn plain_run(&self, index: usize, run: &'a Run) -> CallRun<'a> {
        let case = self.reference.case;
        let (call, noise) = (&case.calls[index], Noise::new(case.noise, false));
        CallRun { index, call, run, noise, signals: Signals::default() }
    }

    fn try_each_moment(
        &mut self,
        engine: &mut dyn Engine,
        write: RivalWrite,
        alone: CallRun<'a>,
    ) -> Result<(), Halt> {
        engine.set_rival(Some(write));
        self.queue(alone).and_then(|()| self.flush(engine))?;
        let (moments, allowed) = (engine.rival_moments(), &alone.run.rival_runs);
        // The next moment mostly matches the next placement.
        let mut likely = 0;
        for moment in 0..moments {
            engine.set_rival(Some(RivalWrite { moment: Some(moment), ..write }));
            likely = match self.first_match(engine, alone, likely)? {
                Ok(matched) => (matched + 1).min(allowed.len() - 1),
                Err(nearest) => {
                    let moment = format!("access {} of {moments}", moment + 1);
                    return Err(self.not_atomic(*nearest, write, &moment, allowed.len()));
                }
            };
        }
        Ok(())
    }

    /// The index of an allowed run that the machine agrees with, or how it differs from the first.
    fn first_match(
        &mut self,
        engine: &mut dyn Engine,
        alone: CallRun<'a>,
        first: usize,
    ) -> Result<Result<usize, Box<Difference>>, Halt> {
        let allowed = &alone.run.rival_runs;
        let mut attempt = |index: usize| {
            let call_run = CallRun { run: &allowed[index], ..alone };
            match self.queue(call_run).and_then(|()| self.flush(engine)) {
                Err(Halt::Verdict(Verdict::Differs(difference))) => Ok(Err(difference)),
                other => other.map(|()| Ok(index)),
            }
        };
        let nearest = attempt(first)?;
        if nearest.is_err() {
            let mut others: Vec<_> = (0..allowed.len()).filter(|it| *it != first).collect();
            others.sort_by_key(|index| index.abs_diff(first));
            for index in others {
                if attempt(index)?.is_ok() {
                    return Ok(Ok(index));
                }
            }
        }
        Ok(nearest)
    }

    fn not_atomic(
        &self,
        nearest: Difference,
        write: RivalWrite,
        moment: &str,
        allowed: usize,
    ) -> Halt {
        let Some(Rival { global, offset, value }) = &self.reference.case.rival else {
            return Halt::Verdict(Verdict::Differs(Box::new(nearest)));
        };
        let name = &self.reference.case.module.globals[*global].name;
        let value = ShownLane(value.ty.element(), LaneValue::Known(write.value));
        let Difference { call, place, expected, actual, .. } = nearest;
        Halt::Verdict(Verdict::Differs(Box::new(Difference {
            call,
            aspect: Aspect::Atomicity,
            place: format!(
                "{place}, when another thread writes {value} at byte {offset} of @{name} \
                 just before {moment} to it"
            ),
            expected: format!("{expected} or the outcome of another of the {allowed} orders"),
            actual,
        })))
    }
}
