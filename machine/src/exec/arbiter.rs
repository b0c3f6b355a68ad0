//! Decides which engine's verdict on a program counts.
//!
//! The engines that the user allows are tried in order, until one can be trusted with the code that
//! the calls reach. The choice depends on that code alone, never on flags or on earlier programs.
//!
//! A real processor outranks an emulator. If the host has one for the target, it is asked about
//! each difference that it could see too, and about each agreement in which the emulator may have
//! hidden a fault. No emulator is asked about a processor's verdict, except to save time: code that
//! is only timed must outlast a long grace to be a runaway, unless a count of its blocks agrees.

use super::comparison::Comparison;
use super::engine::{Check, EngineKind, Engines, Grace};
use super::{Checked, ExecError, ExecKind};
use crate::loader::Image;
use crate::{Aspect, Difference, Verdict};

pub(super) struct Arbiter<'a> {
    pub choice: ExecKind,
    pub engines: &'a mut Engines,
    pub comparison: Comparison<'a>,
    pub image: &'a Image,
}

impl Arbiter<'_> {
    /// `first` is the first of the chosen engines that the host has.
    pub fn decide(&mut self, first: EngineKind) -> Result<Checked, ExecError> {
        let mut checked = self.ask(first)?;
        let choice = self.choice;
        while let Checked { engine: unfit, verdict: Verdict::Unfit(_) } = checked
            && let Some(next) = self.engines.find(|it| it > unfit && choice.engines().contains(&it))
        {
            checked = self.ask(next)?;
        }
        Ok(checked)
    }

    fn ask(&mut self, engine: EngineKind) -> Result<Checked, ExecError> {
        let checked = Checked { engine, verdict: self.check(engine)? };
        if engine.profile().is_processor { Ok(checked) } else { self.review(checked) }
    }

    /// One engine's own verdict.
    fn check(&mut self, kind: EngineKind) -> Result<Verdict, ExecError> {
        let verdict =
            self.engines.get(kind)?.check(&mut self.comparison, self.image, Grace::Usual)?;
        match runaway_call(&verdict) {
            Some(call) if !kind.offers(Check::BlockCount) && !self.is_counted_runaway(call) => {
                self.engines.get(kind)?.check(&mut self.comparison, self.image, Grace::Long)
            }
            _ => Ok(verdict),
        }
    }

    fn is_counted_runaway(&mut self, call: usize) -> bool {
        let counter = self.engines.find(|it| it.offers(Check::BlockCount));
        let verdict = counter.and_then(|it| self.run(it, call, Grace::Usual).ok());
        verdict.as_ref().and_then(runaway_call).is_some()
    }

    /// Puts an emulator's verdict to the processor, where that could change it.
    fn review(&mut self, emulated: Checked) -> Result<Checked, ExecError> {
        let difference = match &emulated.verdict {
            Verdict::Differs(difference) => Some(&**difference),
            Verdict::Agrees if self.engines.get(emulated.engine)?.may_hide_faults() => None,
            _ => return Ok(emulated),
        };
        let needed = difference.and_then(|difference| Check::needed_for(difference.aspect));
        let can_tell =
            |it: EngineKind| it.profile().is_processor && needed.is_none_or(|need| it.offers(need));
        let Some(processor) = self.engines.find(can_tell) else { return Ok(emulated) };
        Ok(match difference {
            None if self.agrees_once(processor) => emulated,
            None => match self.check(processor) {
                Ok(verdict @ Verdict::Differs(_)) => Checked { engine: processor, verdict },
                _ => emulated,
            },
            Some(difference) if !self.refutes(processor, difference) => emulated,
            Some(_) if self.choice.engines().contains(&processor) => self.ask(processor)?,
            Some(difference) => {
                let engine = emulated.engine;
                let fault = format!(
                    "the processor finds nothing wrong, but {engine} differs in {difference}"
                );
                Checked { engine, verdict: Verdict::EmulatorFault(fault) }
            }
        })
    }

    /// A cheap look, with each call made once.
    fn agrees_once(&mut self, kind: EngineKind) -> bool {
        let verdict = self.engines.get(kind).and_then(|engine| {
            engine.load(self.image, Grace::Usual)?;
            self.comparison.run_once(engine)
        });
        matches!(verdict, Ok(Verdict::Agrees))
    }

    fn refutes(&mut self, processor: EngineKind, difference: &Difference) -> bool {
        let grace = if difference.aspect == Aspect::Runaway { Grace::Short } else { Grace::Usual };
        matches!(self.run(processor, difference.call, grace), Ok(Verdict::Agrees))
    }

    /// Makes one call, without a rival.
    fn run(&mut self, kind: EngineKind, call: usize, grace: Grace) -> Result<Verdict, ExecError> {
        let engine = self.engines.get(kind)?;
        engine.load(self.image, grace)?;
        self.comparison.run(engine, Some(call))
    }
}

fn runaway_call(verdict: &Verdict) -> Option<usize> {
    match verdict {
        Verdict::Differs(it) if it.aspect == Aspect::Runaway => Some(it.call),
        _ => None,
    }
}
