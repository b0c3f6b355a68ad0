//! A campaign: rounds of generated cases, each followed by triage and a checkpoint.
//!
//! A checkpoint covers a whole prefix of the cases, and triage takes failures in the order of their
//! cases. So results do not depend on the number of jobs, on where rounds end, or on interruptions.

mod checkpoint;
mod config_tally;
mod identity;
mod progress;
mod record;
mod round;
mod shard;
mod tally;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
pub use config_tally::ConfigTally;
pub use identity::Identity;
use phidiff_ir::FeatureSet;
pub use record::*;
pub use shard::Shard;
pub use tally::*;

use self::progress::Progress;
use self::round::Round;
use crate::report::count;
use crate::session::Rig;
use crate::store::{self, Store};
use crate::supervisor::Worker;
use crate::triage::Bug;

/// Rounds grow until they last this long, so that checkpoints cost next to nothing.
const ROUND_TIME: Duration = Duration::from_millis(700);
/// They also grow to this many batches a thread, since threads idle during a round's last batch.
const ROUND_BATCHES: u64 = 8;
const MAX_ROUND_BATCHES: u64 = 512;
/// A compiler that gave nothing to compare in this many cases is not going to.
const HOPELESS_CASES: u64 = 2000;

pub struct Plan {
    pub seed: u64,
    pub shard: Shard,
    pub without: FeatureSet,
    /// Ends the campaign at this case number, counting earlier runs and other shards.
    pub cases: Option<u64>,
    /// Ends this run of the campaign.
    pub time: Option<Duration>,
    pub reduce: bool,
    pub stop_at_first: bool,
    /// For a gate, the bugs whose hits are only counted. A gate starts afresh every time.
    pub gate: Option<Vec<Bug>>,
}

pub struct Campaign<'a> {
    rig: &'a Rig,
    plan: &'a Plan,
    worker: &'a Worker,
    store: &'a Store,
    generator: phidiff_generator::Settings,
    /// The other campaigns in the folder, whose files are to be left alone.
    neighbours: Vec<Record>,
    record: Record,
    sitting: Sitting,
    progress: Progress,
    /// The running time of earlier runs, and the start of this one.
    clock: (f64, Instant),
}

impl<'a> Campaign<'a> {
    /// Takes up the folder's campaign with these settings, or starts one.
    pub fn open(
        rig: &'a Rig,
        plan: &'a Plan,
        worker: &'a Worker,
        store: &'a Store,
    ) -> Result<Self> {
        let features = rig.tester.backend().features() - plan.without;
        let identity = Identity::new(rig, plan, features)?;
        let mut neighbours = store::read_records(store.root())?;
        let stored = neighbours.iter().position(|record| record.identity == identity);
        let stored = stored.map(|index| neighbours.remove(index));
        let command_started = worker.command_started();
        let unfinished = stored.as_ref().and_then(|record| record.sitting);
        let unfinished = unfinished.filter(|sitting| sitting.command_started == command_started);
        let sitting = unfinished.unwrap_or(Sitting {
            command_started,
            fuzzing_started: SystemTime::now(),
            in_flight: 0,
        });
        let record = stored
            .filter(|_| plan.gate.is_none() || unfinished.is_some())
            .unwrap_or_else(|| Record::new(identity));
        let total = plan.cases.map(|cases| plan.shard.share_of(cases));
        let progress = Progress::new(record.tally.cases, total);
        if record.tally.cases > 0 && unfinished.is_none() {
            progress.announce(&format!("resuming after {}", count(record.tally.cases, "case")));
        }
        let generator = rig.tester.generator_settings(features);
        let clock = (record.seconds(), Instant::now());
        Ok(Self {
            rig,
            plan,
            worker,
            store,
            generator,
            neighbours,
            record,
            sitting,
            progress,
            clock,
        })
    }

    /// The record, and the error that ended the campaign early, if one did.
    pub fn run(mut self) -> (Record, Option<anyhow::Error>) {
        let error = self.run_rounds().err();
        (self.record, error)
    }

    fn run_rounds(&mut self) -> Result<()> {
        let unit = round::batch_size(self.rig) * rayon::current_num_threads() as u64;
        let end = self.plan.cases.map_or(u64::MAX, |cases| self.plan.shard.share_of(cases));
        let mut batches = 1;
        let mut suspect_cases = self.sitting.in_flight;
        self.stop_reducing_after_deadline();
        while self.record.tally.cases < end && !self.is_over() {
            let isolated = suspect_cases > 0;
            let start = self.record.tally.cases;
            let length = if isolated { suspect_cases } else { batches * unit }.min(end - start);
            self.record.sitting = Some(Sitting { in_flight: length, ..self.sitting });
            self.store.save_record(&self.record)?;

            let rig = Rig { tester: self.rig.tester.isolated(isolated), ..self.rig.clone() };
            let (began, findings) = (Instant::now(), self.record.findings.len());
            let Plan { seed, shard, .. } = *self.plan;
            let round = Round {
                rig: &rig,
                generator: &self.generator,
                seed,
                shard,
                progress: &self.progress,
            };
            let tested = round.run(start..start + length, || self.is_over())?;
            self.checkpoint(&rig, tested)?;
            self.progress.show(&self.record);

            if std::mem::take(&mut suspect_cases) > 0 {
                self.worker.report_recovery();
            }
            // While bugs keep coming, short rounds report them sooner.
            let is_short = batches < ROUND_BATCHES || began.elapsed() < ROUND_TIME;
            if is_short && self.record.findings.len() == findings {
                batches = (batches * 2).min(MAX_ROUND_BATCHES);
            }
            let tally = &self.record.tally;
            if tally.cases >= HOPELESS_CASES && tally.compared == 0 {
                bail!("giving up, because no case could be compared");
            }
        }
        self.record.sitting = None;
        self.store.save_record(&self.record)
    }

    fn is_over(&self) -> bool {
        self.worker.stop().load(Relaxed)
            || self.time_left().is_some_and(|left| left.is_zero())
            || (self.plan.stop_at_first && !self.record.findings.is_empty())
    }

    fn time_left(&self) -> Option<Duration> {
        let spent = self.sitting.fuzzing_started.elapsed().unwrap_or_default();
        Some(self.plan.time?.saturating_sub(spent))
    }

    /// Failures that are in hand at the deadline get a little longer, then their best so far. A
    /// gate always finishes them, since half a diagnosis could take a known bug for a new one.
    fn stop_reducing_after_deadline(&self) {
        let (Some(left), None) = (self.time_left(), &self.plan.gate) else { return };
        let grace = (left / 10).clamp(Duration::from_secs(2), Duration::from_secs(60));
        self.worker.stop_after(left.saturating_add(grace));
    }

    fn seconds(&self) -> f64 {
        self.clock.0 + self.clock.1.elapsed().as_secs_f64()
    }
}
