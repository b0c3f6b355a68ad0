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
use crate::subprocess::{self, FinishedRun, Termination, Timeouts};

#[derive(Default)]
pub struct HangDetector {
    /// The passes in which a program alone has used up the long wait.
    hanging_passes: Mutex<BTreeSet<String>>,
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
        if size.programs == 1 && is_exhausted(&finished) && !self.is_known_hang(&finished) {
            finished = subprocess::run(llc, input, limit.total.into())?;
            let pass = running_pass(&finished.messages).filter(|_| is_exhausted(&finished));
            self.hanging_passes.lock().expect("nothing panics under this lock").extend(pass);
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
        is_exhausted(finished)
            && running_pass(&finished.messages).is_some_and(|pass| passes.contains(&pass))
    }
}

fn is_exhausted(finished: &FinishedRun) -> bool {
    matches!(finished.termination, Termination::Exhausted)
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
