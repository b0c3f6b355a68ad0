//! Tells when `llc` hangs.
//!
//! One hang can hit a case in a hundred, and waiting long enough to be sure would then take more
//! time than all the compiling. So `llc` reports each function that it finishes, and is stopped as
//! soon as it falls silent. The long wait is needed once for each pass that hangs.

use std::collections::BTreeSet;
use std::io;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use super::flags::REPORT_PROGRESS;
use crate::external::{InputSize, running_pass};
use crate::subprocess::{self, FinishedRun, Timeouts};

#[derive(Default)]
pub struct HangDetector {
    /// The passes in which a program alone has used up the long wait. `None` stands for a hang
    /// outside any pass, or in a script around `llc`.
    hanging_passes: Mutex<BTreeSet<Option<String>>>,
}

impl HangDetector {
    /// `on_incident` is told of a run that hung, if the same then ends in time.
    pub fn run(
        &self,
        llc: &mut Command,
        input: &[u8],
        size: InputSize,
        on_incident: impl FnOnce(),
    ) -> io::Result<FinishedRun> {
        if !llc.get_args().any(|arg| arg == REPORT_PROGRESS) {
            llc.arg(REPORT_PROGRESS);
        }
        let limit = limit(size);
        let mut finished = subprocess::run(llc, input, limit)?;
        // A batch that is stopped too soon is only split.
        if size.programs == 1 && finished.is_exhausted() && !self.is_known_hang(&finished) {
            finished = subprocess::run(llc, input, limit.total.into())?;
            if finished.is_exhausted() {
                self.expect(running_pass(&finished.messages));
            }
            // A program that is merely slow falls silent each time.
            if finished.succeeded() && subprocess::run(llc, input, limit)?.succeeded() {
                on_incident();
            }
        }
        let lines = finished.messages.split_inclusive('\n');
        finished.messages = lines.filter(|line| !line.starts_with("remark: ")).collect();
        Ok(finished)
    }

    pub fn is_known_hang(&self, finished: &FinishedRun) -> bool {
        let passes = self.hanging_passes.lock().expect("nothing panics under this lock");
        finished.is_exhausted() && passes.contains(&running_pass(&finished.messages))
    }

    pub fn expect(&self, pass: Option<String>) {
        self.hanging_passes.lock().expect("nothing panics under this lock").insert(pass);
    }
}

/// A release build takes about 0.15 ms for an instruction. The long wait allows for a debug build.
fn limit(size: InputSize) -> Timeouts {
    let each = |micros: u64, count: usize| Duration::from_micros(micros * count as u64);
    Timeouts {
        total: Duration::from_secs(3) + each(10_000, size.instructions),
        // Parsing and writing the object are silent.
        silence: Duration::from_millis(300)
            + each(2000, size.largest)
            + each(50, size.instructions),
    }
}
