//! The outcomes of tests that an unfinished triage has made, kept for the run that resumes it.
//!
//! Reduction is deterministic, so a resumed one asks for the same tests in the same order. It gets
//! their outcomes from here without the compiler, and is soon where it stopped. Each stored outcome
//! is given out once, so that asking twice about a failure that comes and goes still takes two
//! tests.
//!
//! The file has a JSON line for each outcome. Losing any of it only costs time, so errors are
//! ignored.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use phidiff_backends::BackendError;
use xxhash_rust::xxh3::xxh3_64;

use super::{Outcome, Subject};

/// Most triage is over sooner than this, and writes no file.
const FLUSH_INTERVAL: Duration = Duration::from_millis(300);

pub struct Journal {
    path: PathBuf,
    state: Mutex<State>,
}

struct State {
    /// What earlier runs saw, by a hash of the case and the configuration.
    earlier: HashMap<u64, VecDeque<Outcome>>,
    unwritten: Vec<(u64, Outcome)>,
    flushed: Instant,
    has_grown: bool,
}

impl Journal {
    pub fn open(path: PathBuf) -> Self {
        let mut earlier = HashMap::<_, VecDeque<_>>::new();
        let text = fs::read_to_string(&path).unwrap_or_default();
        for (key, outcome) in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            earlier.entry(key).or_default().push_back(outcome);
        }
        let state =
            State { earlier, unwritten: Vec::new(), flushed: Instant::now(), has_grown: false };
        Self { path, state: Mutex::new(state) }
    }

    /// Each subject's outcome: a stored one, or else the one that `test` gives.
    pub(super) fn recall_or(
        &self,
        subjects: &[Subject],
        config: &str,
        test: impl FnOnce(&[Subject]) -> Result<Vec<Outcome>, BackendError>,
    ) -> Result<Vec<Outcome>, BackendError> {
        let key = |it: &Subject| xxh3_64(format!("{config}\n{}", it.reference.case).as_bytes());
        let keys: Vec<_> = subjects.iter().map(key).collect();
        let recall = |key| self.state().earlier.get_mut(key)?.pop_front();
        let mut outcomes: Vec<_> = keys.iter().map(recall).collect();
        let unknown: Vec<_> = (0..keys.len()).filter(|at| outcomes[*at].is_none()).collect();
        if !unknown.is_empty() {
            let tested = test(&unknown.iter().map(|at| subjects[*at]).collect::<Vec<_>>())?;
            self.state().has_grown = true;
            for (at, outcome) in unknown.into_iter().zip(tested) {
                self.state().unwritten.push((keys[at], outcome.clone()));
                outcomes[at] = Some(outcome);
            }
        }
        if self.state().flushed.elapsed() >= FLUSH_INTERVAL {
            self.flush();
        }
        Ok(outcomes.into_iter().flatten().collect())
    }

    /// Whether a test has ended that no earlier run had made.
    pub fn has_grown(&self) -> bool {
        self.state().has_grown
    }

    pub fn flush(&self) {
        let mut state = self.state();
        state.flushed = Instant::now();
        // The line break comes first, since a killed run may have left half a line.
        let line = |entry| format!("\n{}", serde_json::to_string(&entry).expect("plain data"));
        let text: String = state.unwritten.drain(..).map(line).collect();
        let _ = self.path.parent().map(fs::create_dir_all);
        let file = File::options().create(true).append(true).open(&self.path);
        let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
