//! A campaign: tests the numbered cases of a source, and turns those that fail into findings.
//!
//! # Vocabulary
//!
//! - The *record* is all that is stored of a campaign. Its *identity* is the settings that decide
//!   its results, and a command with the same identity resumes it.
//! - A *round* tests a stretch of cases on all threads. `pace` chooses its length.
//! - The *queue* holds the failing cases that triage has not finished with, in order.
//! - A *checkpoint* saves the record, with the number of cases that are about to be *in flight*.
//!
//! # Rule
//!
//! Each turn of the loop is a checkpoint, a round, and triage of the queue. A record covers a whole
//! prefix of the cases and nothing after it, and triage takes the queue in order. So results do not
//! depend on the number of jobs, on where rounds end, or on interruptions.
//!
//! If a compiler kills the worker, the next worker tests the cases that were in flight in
//! isolation, where a death is an outcome of one case, and then returns to full speed.
//!
//! A resumed run triages the queue that it finds before it tests more cases, so that the queue does
//! not grow from run to run. If the last run got nowhere with the queue, the cases come first.
//!
//! # Limits
//!
//! A killed run loses the round in flight, and a stopped one the batches that it had not finished.
//! The next run tests them again. It also repeats an unfinished reduction, but from a journal of
//! its tests.

mod merge;
mod open;
mod pace;
mod plan;
mod progress;
mod queue;
mod round;
mod source;
mod stall;
mod summary;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
pub use merge::merge;
use phidiff_backends::{CompileFailure, CompileFailureKind};
pub use plan::{Plan, Role, Seed};
pub use progress::Progress;
pub use source::SourceSpec;
pub use summary::{ConfigTable, Summary};

use self::open::Opened;
use self::pace::Pace;
use self::round::{LostCase, Round};
use self::source::CaseSource;
use self::stall::StallDetector;
use crate::console::count;
use crate::process::{Worker, cancel};
use crate::store::record::{CampaignRecord, Identity, Running};
use crate::store::{self, Store, incidents};
use crate::tester::{Kind, Matrix, Symptom};

/// A compiler that gave nothing to compare in this many cases is not going to.
const HOPELESS_CASES: u64 = 2000;

pub struct Campaign<'a> {
    matrix: Matrix,
    plan: &'a Plan,
    worker: &'a Worker,
    store: &'a Store,
    source: Box<dyn CaseSource>,
    /// The other campaigns in the folder, whose files are to be left alone.
    neighbours: store::Campaigns,
    record: CampaignRecord,
    /// How many cases to test in isolation first, after a worker has died.
    in_flight: Option<u64>,
    progress: Progress,
    /// The running time of earlier runs, and the start of this one.
    clock: (f64, Instant),
}

impl<'a> Campaign<'a> {
    /// Takes up the folder's campaign with these settings, or starts one.
    pub fn open(
        matrix: &Matrix,
        plan: &'a Plan,
        worker: &'a Worker,
        store: &'a Store,
    ) -> Result<Self> {
        let source = plan.source.open(matrix);
        let Opened { record, neighbours, in_flight } =
            open::open(open::identity(matrix, plan, source.features())?, plan, worker, store)?;
        let total = plan.cases.map(|cases| plan.shard.share_of(cases));
        let mut campaign = Self {
            matrix: Matrix { configs: record.identity.configs.clone(), ..matrix.clone() },
            plan,
            worker,
            store,
            source,
            neighbours,
            in_flight,
            progress: Progress::new(record.tally.cases, total),
            clock: (record.seconds(), Instant::now()),
            record,
        };
        if in_flight.is_none() {
            campaign.begin()?;
        }
        Ok(campaign)
    }

    /// What a command does once, however many workers it takes.
    fn begin(&mut self) -> Result<()> {
        if matches!(self.plan.role, Role::Gate { accepts: false, .. }) {
            self.clear_pending()?;
        }
        self.checkpoint(0)?;
        for damaged in &self.neighbours.damaged {
            self.progress.announce(&format!("warning: {damaged}"));
        }
        let (cases, seed) = (self.record.tally.cases, self.record.identity.seed);
        if cases > 0 {
            self.progress
                .announce(&format!("resuming after {}, seed {seed}", count(cases, "case")));
        } else if matches!(self.plan.seed, Seed::Drawn) {
            self.progress.announce(&format!("seed {seed}; `--seed {seed}` gives the same cases"));
        }
        Ok(())
    }

    /// The record, and the error that ended the campaign early, if one did.
    pub fn run(mut self) -> (CampaignRecord, Option<anyhow::Error>) {
        let error = self.run_rounds().err();
        (self.record, error)
    }

    /// The record as it stands, without a test.
    pub fn into_record(self) -> CampaignRecord {
        self.record
    }

    fn run_rounds(&mut self) -> Result<()> {
        let threads = rayon::current_num_threads() as u64;
        let mut pace =
            Pace::new(round::batch_size(&self.matrix), threads, self.plan.time.is_some());
        let end = self.plan.cases.map_or(u64::MAX, |cases| self.plan.shard.share_of(cases));
        let knows_a_hang = self.expect_known_hangs();
        let mut stalls = StallDetector::new(self.plan.time, knows_a_hang);
        let mut has_backlog = !self.record.pending.is_empty() && !self.record.is_queue_stuck;
        loop {
            let in_flight = self.in_flight.take();
            let only_triages = std::mem::take(&mut has_backlog) && in_flight.is_none();
            let tester = self.matrix.tester.isolated(in_flight.is_some());
            let matrix = Matrix { tester, ..self.matrix.clone() };
            let (start, findings) = (self.record.tally.cases, self.record.findings.len());
            let began = Instant::now();

            let horizon = self.time_before_triage(&pace).or(self.time_left());
            let length = in_flight.or(only_triages.then_some(0)).unwrap_or(pace.length(horizon));
            self.test(&matrix, length.min(end.saturating_sub(start)), &mut stalls)?;
            // These killed a worker, or would not let it end, and have not been tested since.
            let has_suspects = in_flight.is_some_and(|cases| cases > 0) && !knows_a_hang;
            let is_stalled = self.is_out_of_time() && (stalls.is_stalled() || has_suspects);
            let is_last = self.record.tally.cases >= end || self.is_over();
            let is_due = only_triages || self.time_before_triage(&pace).is_none();
            if is_last || in_flight.is_some() || is_due {
                self.triage(&matrix)?;
            }
            self.record.tally.incidents += incidents::collect(&matrix.tester, self.store.root())?;
            matrix.tester.clock().drain_into(&mut self.record.stages);
            self.record.sample(self.seconds());
            self.progress.show(&self.record);

            let tally = &self.record.tally;
            if in_flight.is_some() {
                self.worker.report_recovery();
            } else if !only_triages {
                let found_a_bug = self.record.findings.len() > findings;
                pace.learn(tally.cases - start, began.elapsed(), found_a_bug);
            }
            if tally.cases >= HOPELESS_CASES && tally.compared == 0 {
                bail!("giving up, because no case could be compared");
            }
            if is_last || self.is_over() {
                self.record.running = None;
                self.store.save_record(&self.record)?;
                return if is_stalled { self.report_stall() } else { Ok(()) };
            }
        }
    }

    /// Tells the back end where the compiler has been seen to hang, which spares it the long wait
    /// there. Says whether one of those hangs is a known bug.
    fn expect_known_hangs(&self) -> bool {
        let excused = match &self.plan.role {
            Role::Fuzz => &[][..],
            Role::Gate { excused, .. } => excused,
        };
        let bugs = excused.iter().chain(self.record.findings.iter().map(|found| &found.bug));
        let hangs: Vec<_> = bugs.filter(|bug| bug.kind == Kind::Hang).collect();
        let backend = self.matrix.tester.backend();
        hangs.iter().for_each(|bug| backend.expect_hang(bug.blame.as_deref()));
        for failure in self.record.pending.iter().flat_map(|case| &case.failures) {
            if let Symptom::Compiler(CompileFailure {
                kind: CompileFailureKind::Hang, pass, ..
            }) = &failure.symptom
            {
                backend.expect_hang(pass.as_deref());
            }
        }
        !hangs.is_empty()
    }

    /// Whether the time, and no signal, has cancelled the tests.
    fn is_out_of_time(&self) -> bool {
        cancel::is_cancelled() && !self.worker.is_interrupted()
    }

    /// A campaign meets the same cases when it is resumed, but a gate would pass a hang.
    fn report_stall(&self) -> Result<()> {
        let stall = format!(
            "the time ended during a long wait for case {} or one soon after it, on which the \
            compiler may hang; give it more --time",
            self.record.next_case()
        );
        match self.plan.role {
            Role::Gate { accepts: false, .. } => bail!(stall),
            Role::Gate { accepts: true, .. } | Role::Fuzz => {
                self.progress.announce(&format!("warning: {stall}"));
                Ok(())
            }
        }
    }

    fn checkpoint(&mut self, in_flight: u64) -> Result<()> {
        let command_started = self.worker.command_started();
        self.record.running = Some(Running { command_started, in_flight });
        self.store.save_record(&self.record)
    }

    /// Tests up to `length` more cases, and queues those that fail.
    fn test(&mut self, matrix: &Matrix, length: u64, stalls: &mut StallDetector) -> Result<()> {
        if length == 0 || self.is_over() {
            return Ok(());
        }
        self.checkpoint(length)?;
        let Identity { seed, shard, .. } = self.record.identity;
        let round = Round { matrix, source: &*self.source, seed, shard, progress: &self.progress };
        let start = self.record.tally.cases;
        for batch in round.run(start..start + length, || self.is_over(), stalls)? {
            batch.lost.iter().try_for_each(|lost| self.save_lost_case(lost))?;
            self.record.tally.merge(&batch.tally);
            self.record.pending.extend(batch.failing);
        }
        Ok(())
    }

    fn save_lost_case(&self, lost: &LostCase) -> Result<()> {
        let CampaignRecord { tally, identity, key, .. } = &self.record;
        if tally.executor_faults.total() + tally.errors.total() >= incidents::MAX_SAVED {
            return Ok(());
        }
        let path = Path::new(incidents::FOLDER).join(format!("{key}-{}.ll", lost.number));
        let text = incidents::text(&identity.origin, &lost.config, &lost.what, &lost.case);
        self.store.write(&path, text.as_bytes())
    }

    /// Whether to start no more cases.
    fn is_over(&self) -> bool {
        let is_final = |finding| self.record.is_triaged(finding);
        self.worker.is_stopping()
            || self.time_left().is_some_and(|left| left.is_zero())
            || (self.plan.stop_at_first && self.record.findings.iter().any(is_final))
    }

    /// The time for more cases. A gate that meets bugs keeps a tenth for telling which they are,
    /// since it has no verdict without that.
    fn time_left(&self) -> Option<Duration> {
        let limit = self.plan.time?;
        let reserve = if self.record.excused_hits.is_empty() { Duration::ZERO } else { limit / 10 };
        Some((limit - reserve).saturating_sub(self.worker.elapsed()))
    }

    /// How much longer the queue waits. One reduction can fill a short run, so that first tests a
    /// batch for each thread, in up to a third of its time.
    fn time_before_triage(&self, pace: &Pace) -> Option<Duration> {
        let waits = matches!(self.plan.role, Role::Fuzz)
            && !self.plan.stop_at_first
            && !self.record.pending.is_empty()
            && pace.is_starting();
        (self.plan.time.filter(|_| waits)? / 3).checked_sub(self.worker.elapsed())
    }

    fn seconds(&self) -> f64 {
        self.clock.0 + self.clock.1.elapsed().as_secs_f64()
    }
}
