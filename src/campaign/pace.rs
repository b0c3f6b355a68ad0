//! How many cases the next round takes.
//!
//! Long rounds waste less on checkpoints and idle threads. Short ones report bugs sooner and lose
//! less when the time ends. So rounds start short and double while no bug is found. Their lengths
//! depend on timing, and results do not depend on their lengths.

use std::time::Duration;

/// Rounds grow until they last this long, so that checkpoints cost next to nothing.
const ROUND_TIME: Duration = Duration::from_millis(700);
/// They also grow to this many batches a thread, since threads idle during a round's last batch.
const ROUND_BATCHES: u64 = 8;
const MAX_ROUND_BATCHES: u64 = 512;

pub struct Pace {
    threads: u64,
    /// One full batch for each thread.
    unit: u64,
    length: u64,
    cases_per_second: f64,
}

impl Pace {
    /// A run with a time limit starts with a case for each thread, since a slow compiler might not
    /// finish a whole batch within the limit.
    pub fn new(batch_size: u64, threads: u64, has_time_limit: bool) -> Self {
        let unit = batch_size * threads;
        let length = if has_time_limit { threads } else { unit };
        Self { threads, unit, length, cases_per_second: 0.0 }
    }

    /// The next round's length. It should take half of `time` at most, since cases vary and a batch
    /// that the time cuts short is lost.
    pub fn length(&self, time: Option<Duration>) -> u64 {
        let fitting = time.map(|time| (time.as_secs_f64() / 2.0 * self.cases_per_second) as u64);
        self.length.min(fitting.unwrap_or(u64::MAX)).max(self.threads)
    }

    /// Whether rounds have yet to grow beyond one batch a thread.
    pub fn is_starting(&self) -> bool {
        self.length <= self.unit
    }

    pub fn learn(&mut self, cases: u64, took: Duration, found_a_bug: bool) {
        self.cases_per_second = cases as f64 / took.as_secs_f64().max(1e-6);
        let is_short = self.length < ROUND_BATCHES * self.unit || took < ROUND_TIME;
        if self.length < self.unit {
            self.length = (4 * self.length).min(self.unit);
        } else if is_short && !found_a_bug {
            // While bugs keep coming, short rounds report them sooner.
            self.length = (2 * self.length).min(MAX_ROUND_BATCHES * self.unit);
        }
    }
}
