//! One program on one engine: its calls in batches, and then each against the rival.

use phidiff_ir::{Call, Rival};
use phidiff_oracle::{LaneValue, Reference, Run, ShownLane};

use super::describe::Scene;
use super::emulator::{Emulator, RivalWrite};
use super::noise::Noise;
use super::plan::{Absent, Planner};
use super::script::Step;
use super::signals::{SignalSample, Signals};
use super::{Engine, ExecError};
use crate::loader::{Image, LoadError};
use crate::targets::Isa;
use crate::{Abi, Aspect, Difference, Verdict};

/// With no more calls than this, each runs under both polarities of the noise. With more, they
/// alternate. So a case that is cut down to its failing call still fails.
const FEW_CALLS: usize = 4;

/// A batch ends once its steps or its snapshots take this many bytes.
const BATCH_BYTES: usize = 1 << 20;

/// One run of one call.
#[derive(Clone, Copy)]
struct Trial<'a> {
    index: usize,
    call: &'a Call,
    run: &'a Run,
    noise: Noise,
    signals: Signals,
}

pub struct Session<'a> {
    isa: &'a Isa,
    reference: &'a Reference<'a>,
    image: &'a Image,
    planner: Planner<'a>,
    sample: SignalSample,
    steps: &'a mut Vec<Step>,
    /// The trials that `steps` holds, each with the index of its first step.
    batch: Vec<(usize, Trial<'a>)>,
}

/// Stops a session at the first thing that is not agreement.
enum Halt {
    Verdict(Verdict),
    Error(ExecError),
}

impl From<ExecError> for Halt {
    fn from(error: ExecError) -> Self {
        Self::Error(error)
    }
}

fn conclude(ending: Result<(), Halt>) -> Result<Verdict, ExecError> {
    match ending {
        Ok(()) => Ok(Verdict::Agrees),
        Err(Halt::Verdict(verdict)) => Ok(verdict),
        Err(Halt::Error(error)) => Err(error),
    }
}

fn alternates(call: usize, inverted: bool) -> bool {
    inverted == (call % 2 == 1)
}

impl<'a> Session<'a> {
    pub fn new(
        isa: &'a Isa,
        abi: Abi,
        reference: &'a Reference,
        image: &'a Image,
        sample: SignalSample,
        steps: &'a mut Vec<Step>,
    ) -> Self {
        let planner = Planner::new(isa, abi, reference, image);
        Self { isa, reference, image, planner, sample, steps, batch: Vec::new() }
    }

    /// Makes each conclusive call once.
    pub fn run_once(&mut self, engine: &mut dyn Engine) -> Result<Verdict, ExecError> {
        self.run_where(engine, Signals::default(), alternates)
    }

    /// Makes each conclusive call, or only the one given, under enough kinds of noise, and then
    /// again with signals.
    pub fn run(
        &mut self,
        engine: &mut dyn Engine,
        only: Option<usize>,
    ) -> Result<Verdict, ExecError> {
        let calls = self.reference.runs.len();
        let is_wanted = |index, inverted| match only {
            Some(only) => only == index,
            None => calls <= FEW_CALLS || alternates(index, inverted),
        };
        let undisturbed = self.run_where(engine, Signals::default(), is_wanted)?;
        let runs = if calls <= FEW_CALLS { 2 * calls } else { calls };
        let signals = Signals::of(self.isa, self.reference.case, self.image, self.sample, runs);
        let (Verdict::Agrees, Some(signals)) = (&undisturbed, signals) else {
            return Ok(undisturbed);
        };
        let signals = if only.is_some() { signals.confirming() } else { signals };
        let mut verdict = self.run_where(engine, signals, is_wanted)?;
        if let Verdict::Differs(difference) = &mut verdict {
            difference.aspect = Aspect::BelowStack;
            difference.place += ", when a signal overwrites the memory below the stack";
        }
        Ok(verdict)
    }

    fn run_where(
        &mut self,
        engine: &mut dyn Engine,
        signals: Signals,
        is_wanted: impl Fn(usize, bool) -> bool,
    ) -> Result<Verdict, ExecError> {
        let reference = self.reference;
        let noises =
            [false, true].map(|inverted| (inverted, Noise::new(reference.case.noise, inverted)));
        let mut trials = reference.conclusive().flat_map(|(index, call, run)| {
            let wanted =
                noises.map(|(inverted, noise)| is_wanted(index, inverted).then_some(noise));
            wanted.into_iter().flatten().map(move |noise| Trial {
                index,
                call,
                run,
                noise,
                signals,
            })
        });
        self.clear();
        let queued = trials.try_for_each(|trial| {
            self.queue(trial)?;
            let bytes = size_of_val(&self.steps[..]).max(self.batch.len() * self.image.data.len());
            if bytes < BATCH_BYTES { Ok(()) } else { self.flush(engine) }
        });
        conclude(queued.and_then(|()| self.flush(engine)))
    }

    fn clear(&mut self) {
        self.steps.clear();
        self.batch.clear();
    }

    fn queue(&mut self, trial: Trial<'a>) -> Result<(), Halt> {
        self.batch.push((self.steps.len(), trial));
        let planned =
            self.planner.plan(trial.call, trial.run, trial.noise, trial.signals, self.steps);
        planned.map_err(|Absent(function)| self.absent(function))
    }

    fn absent(&self, id: phidiff_ir::FuncId) -> Halt {
        let function = &self.reference.case.module.functions[id];
        let name = &function.name;
        let reason = match (self.image.functions[id], function.linkage) {
            (Some(_), _) => format!("the harness cannot make calls with the signature of @{name}"),
            (None, phidiff_ir::Linkage::Internal) => {
                format!("the compiled code has no symbol for the internal function @{name}")
            }
            (None, _) => return Halt::Error(LoadError::MissingFunction(name.clone()).into()),
        };
        Halt::Verdict(Verdict::Withheld(reason))
    }

    fn flush(&mut self, engine: &mut dyn Engine) -> Result<(), Halt> {
        let mut judged = if self.batch.is_empty() { Ok(()) } else { self.judge(engine) };
        if let Err(Halt::Verdict(Verdict::Differs(difference))) = &judged
            && difference.aspect == Aspect::MemoryAtCall
        {
            // Most wrong values last until a plain caller sees them, which makes a better report.
            for step in self.steps.iter_mut() {
                if let Step::ExpectVisible(word) = step {
                    word.known = 0;
                }
            }
            if let later @ Err(Halt::Verdict(Verdict::Differs(_))) = self.judge(engine) {
                judged = later;
            }
        }
        self.clear();
        judged
    }

    /// Plays the batch, and finds the first thing wrong in the order that things happened.
    fn judge(&self, engine: &mut dyn Engine) -> Result<(), Halt> {
        let (miss, snapshots) = engine.play(self.image, self.steps, self.batch.len())?;
        let mut snapshots = snapshots.chunks_exact(self.image.data.len());
        let ends = self.batch.iter().skip(1).map(|(start, _)| *start).chain([self.steps.len()]);
        for (&(start, Trial { index, run, .. }), end) in self.batch.iter().zip(ends) {
            let Self { isa, reference, image, .. } = *self;
            let scene = Scene { isa, reference, image, call: index, run };
            let miss = miss.filter(|miss| miss.step < end);
            let has_snapshot = miss.is_none_or(|miss| {
                self.steps[start..miss.step].iter().any(|step| matches!(step, Step::Snapshot))
            });
            if let (true, Some(expected)) = (has_snapshot, &run.outcome.memory)
                && let Some(actual) = snapshots.next()
                && let Some(address) = expected.first_difference(actual)
            {
                return Err(Halt::Verdict(scene.wrong_memory(expected, actual, address)));
            }
            if let Some(miss) = miss {
                return Err(Halt::Verdict(scene.miss(&self.steps[start..=miss.step], miss)));
            }
        }
        Ok(())
    }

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
        emulator: &mut Emulator,
        write: RivalWrite,
    ) -> Result<Verdict, ExecError> {
        let reference = self.reference;
        let noise = Noise::new(reference.case.noise, false);
        let mut contested = reference.conclusive().filter(|(_, _, run)| !run.rival_runs.is_empty());
        conclude(contested.try_for_each(|(index, call, run)| {
            self.contest(
                emulator,
                write,
                Trial { index, call, run, noise, signals: Signals::default() },
            )
        }))
    }

    fn contest(
        &mut self,
        emulator: &mut Emulator,
        write: RivalWrite,
        alone: Trial<'a>,
    ) -> Result<(), Halt> {
        emulator.set_rival(Some(write));
        self.queue(alone).and_then(|()| self.flush(emulator))?;
        let (moments, allowed) = (emulator.rival_moments(), &alone.run.rival_runs);
        // The next moment mostly matches the next placement.
        let mut likely = 0;
        for moment in 0..moments {
            emulator.set_rival(Some(RivalWrite { moment: Some(moment), ..write }));
            likely = match self.first_match(emulator, alone, likely)? {
                Ok(matched) => (matched + 1).min(allowed.len() - 1),
                Err(nearest) => {
                    let moment = format!("access {} of {moments}", moment + 1);
                    return Err(self.torn(*nearest, write, &moment, allowed.len()));
                }
            };
        }
        Ok(())
    }

    /// The index of an allowed run that the machine agrees with, or how it differs from the first.
    fn first_match(
        &mut self,
        emulator: &mut Emulator,
        alone: Trial<'a>,
        first: usize,
    ) -> Result<Result<usize, Box<Difference>>, Halt> {
        let allowed = &alone.run.rival_runs;
        let mut attempt = |index: usize| {
            let trial = Trial { run: &allowed[index], ..alone };
            match self.queue(trial).and_then(|()| self.flush(emulator)) {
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

    fn torn(&self, nearest: Difference, write: RivalWrite, moment: &str, allowed: usize) -> Halt {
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
