//! Compares one program on one engine with the interpreter.
//!
//! Each conclusive call is run under one or both polarities of the noise, and perhaps again with
//! signals. The runs are planned in batches, since a native worker costs a message for each. The
//! harness reports the first step that failed, and a snapshot of the globals for each call that
//! returned before it. Whichever went wrong first is the verdict: `describe` words it, unless
//! `limits` finds that the engine or the loader could be the cause. `rival` adds another thread.

mod describe;
mod limits;
mod rival;

use phidiff_ir::Call;
use phidiff_oracle::{Reference, Run};

use self::describe::FailedCall;
use crate::exec::harness::noise::Noise;
use crate::exec::harness::plan::{MissingFunction, Planner};
use crate::exec::harness::signals::{SignalSample, Signals};
use crate::exec::harness::step::HarnessStep;
use crate::exec::{Engine, ExecError};
use crate::loader::{Image, LoadError};
use crate::targets::Isa;
use crate::{Abi, Aspect, Verdict};

/// With no more calls than this, each runs under both polarities of the noise. With more, they
/// alternate. So a case that is cut down to its failing call still fails.
const FEW_CALLS: usize = 4;

/// A batch ends once its steps or its snapshots take this many bytes.
const BATCH_BYTES: usize = 1 << 20;

/// One run of one call.
#[derive(Clone, Copy)]
struct CallRun<'a> {
    index: usize,
    call: &'a Call,
    run: &'a Run,
    noise: Noise,
    signals: Signals,
}

pub struct Comparison<'a> {
    isa: &'a Isa,
    reference: &'a Reference<'a>,
    image: &'a Image,
    planner: Planner<'a>,
    sample: SignalSample,
    steps: &'a mut Vec<HarnessStep>,
    /// The runs that `steps` holds, each with the index of its first step.
    batch: Vec<(usize, CallRun<'a>)>,
}

/// Stops a comparison at the first thing that is not agreement.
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

impl<'a> Comparison<'a> {
    pub fn new(
        isa: &'a Isa,
        abi: Abi,
        reference: &'a Reference,
        image: &'a Image,
        sample: SignalSample,
        steps: &'a mut Vec<HarnessStep>,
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
        if undisturbed != Verdict::Agrees {
            return Ok(undisturbed);
        }
        for signals in Signals::of(self.isa, self.reference.case, self.image, self.sample, runs) {
            let signals = if only.is_some() { signals.confirming() } else { signals };
            let mut verdict = self.run_where(engine, signals, is_wanted)?;
            if let Verdict::Differs(difference) = &mut verdict {
                difference.aspect = Aspect::BelowStack;
                difference.place += ", when a signal overwrites the memory below the stack";
            }
            if verdict != Verdict::Agrees {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Agrees)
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
        let mut call_runs = reference.conclusive().flat_map(|(index, call, run)| {
            let wanted =
                noises.map(|(inverted, noise)| is_wanted(index, inverted).then_some(noise));
            wanted.into_iter().flatten().map(move |noise| CallRun {
                index,
                call,
                run,
                noise,
                signals,
            })
        });
        self.clear();
        let queued = call_runs.try_for_each(|call_run| {
            self.queue(call_run)?;
            let bytes = size_of_val(&self.steps[..]).max(self.batch.len() * self.image.data.len());
            if bytes < BATCH_BYTES { Ok(()) } else { self.flush(engine) }
        });
        conclude(queued.and_then(|()| self.flush(engine)))
    }

    fn clear(&mut self) {
        self.steps.clear();
        self.batch.clear();
    }

    fn queue(&mut self, call_run: CallRun<'a>) -> Result<(), Halt> {
        self.batch.push((self.steps.len(), call_run));
        let planned = self.planner.plan(
            call_run.call,
            call_run.run,
            call_run.noise,
            call_run.signals,
            self.steps,
        );
        planned.map_err(|MissingFunction(function)| self.missing(function))
    }

    fn missing(&self, id: phidiff_ir::FuncId) -> Halt {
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
                if let HarnessStep::ExpectVisible(word) = step {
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

    /// Runs the batch, and finds the first thing wrong in the order that things happened.
    fn judge(&self, engine: &mut dyn Engine) -> Result<(), Halt> {
        let (failure, snapshots) = engine.run_harness(self.image, self.steps, self.batch.len())?;
        let mut snapshots = snapshots.chunks_exact(self.image.data.len());
        let ends = self.batch.iter().skip(1).map(|(start, _)| *start).chain([self.steps.len()]);
        for (&(start, CallRun { index, run, .. }), end) in self.batch.iter().zip(ends) {
            let Self { isa, reference, image, .. } = *self;
            let failed = FailedCall { isa, reference, image, call: index, run };
            let failure = failure.filter(|failure| failure.step < end);
            let has_snapshot = failure.is_none_or(|failure| {
                self.steps[start..failure.step]
                    .iter()
                    .any(|step| matches!(step, HarnessStep::Snapshot))
            });
            if let (true, Some(expected)) = (has_snapshot, &run.observation.memory)
                && let Some(actual) = snapshots.next()
                && let Some(address) = expected.first_difference(actual)
            {
                return Err(Halt::Verdict(failed.wrong_memory(expected, actual, address)));
            }
            if let Some(failure) = failure {
                return Err(Halt::Verdict(
                    failed.failed_step(&self.steps[start..=failure.step], failure),
                ));
            }
        }
        Ok(())
    }
}
