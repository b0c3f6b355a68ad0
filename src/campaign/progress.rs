//! The progress line on standard error.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::Record;
use crate::report::count;

/// Without a terminal, progress is an ordinary line at this interval.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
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
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { bar: bar.with_message("starting"), logged: Instant::now() }
    }

    pub fn advance(&self, cases: u64) {
        self.bar.inc(cases);
    }

    /// Says what is going on while no cases finish.
    pub fn busy(&self, doing: String) {
        self.bar.set_message(doing);
    }

    pub fn announce(&self, line: &str) {
        self.bar.suspend(|| crate::report::note(line));
    }

    pub fn show(&mut self, record: &Record) {
        let rate = record.tally.cases as f64 / record.seconds().max(1e-3);
        let state = format!("{rate:.0} a second, {}", count(record.findings.len(), "finding"));
        if self.bar.is_hidden() && self.logged.elapsed() >= LOG_INTERVAL {
            self.logged = Instant::now();
            self.announce(&format!("{}, {state}", count(record.tally.cases, "case")));
        }
        self.bar.set_message(state);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
