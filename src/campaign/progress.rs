//! Progress on standard error: one changing line on a terminal, and a line now and then in a log.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::console::{count, note};
use crate::store::record::CampaignRecord;

const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// Work that holds up the cases is logged once it has lasted this long.
const LONG_TASK: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(250);

pub struct Progress(Arc<Mutex<State>>);

struct State {
    bar: ProgressBar,
    /// Since when no case has finished because of other work, until that is logged.
    held_up: Option<Instant>,
    logged: Instant,
}

impl Progress {
    pub fn new(done: u64, total: Option<u64>) -> Self {
        let (bar, template) = match total {
            Some(total) => {
                (ProgressBar::new(total), "{elapsed:>4} [{bar:24}] {human_pos} cases, {wide_msg}")
            }
            None => (ProgressBar::no_length(), "{elapsed:>4} {human_pos} cases, {wide_msg}"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = bar.with_style(style.progress_chars("=> ")).with_position(done);
        let bar = bar.with_message("starting");
        let state = Arc::new(Mutex::new(State { bar, held_up: None, logged: Instant::now() }));
        let weak = Arc::downgrade(&state);
        std::thread::spawn(move || tick_while_alive(&weak));
        Self(state)
    }

    pub fn advance(&self, cases: u64) {
        lock(&self.0).bar.inc(cases);
    }

    /// Says what is going on while no cases finish.
    pub fn begin(&self, task: String) {
        lock(&self.0).held_up.get_or_insert_with(Instant::now);
        self.update(task);
    }

    /// Says how far the task has got.
    pub fn update(&self, task: String) {
        lock(&self.0).bar.set_message(task);
    }

    pub fn announce(&self, line: &str) {
        lock(&self.0).bar.suspend(|| note(line));
    }

    /// Says how the campaign stands, between tasks.
    pub fn show(&self, record: &CampaignRecord) {
        let rate = record.tally.cases as f64 / record.seconds().max(1e-3);
        lock(&self.0).held_up = None;
        self.update(format!("{rate:.0} a second, {}", count(record.findings.len(), "finding")));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        lock(&self.0).bar.finish_and_clear();
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tick_while_alive(state: &Weak<Mutex<State>>) {
    while let Some(state) = state.upgrade() {
        lock(&state).tick();
        drop(state);
        std::thread::sleep(TICK);
    }
}

impl State {
    fn tick(&mut self) {
        self.bar.tick();
        let is_due = self.logged.elapsed() >= LOG_INTERVAL
            || self.held_up.is_some_and(|since| since.elapsed() >= LONG_TASK);
        if is_due && self.bar.is_hidden() && !self.bar.is_finished() {
            (self.logged, self.held_up) = (Instant::now(), None);
            let cases = count(self.bar.position(), "case");
            note(&format!("{cases}, {}", self.bar.message()));
        }
    }
}
