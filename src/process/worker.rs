//! The worker's side of supervision: what it is told, and how it ends in time.
//!
//! A signal, or the end of `--time`, ends a worker in three steps:
//!
//! 1. *Stop.* Nothing new starts, and a reduction ends with its best result.
//! 2. *Cancel*, a moment later. External compilers are killed and every test fails, so the worker
//!    goes on to its summary.
//! 3. If a test still does not return, as when a compiler inside phidiff sleeps, the worker exits.
//!    Its successor starts out cancelled, and prints the summary from the output folder.
//!
//! An interrupted worker that is held up by anything else, such as a pipe that nobody opens, is
//! *abandoned* in the end: the command ends without a summary.

use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{sleep, spawn};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use rustix::process::{self, Pid, Signal};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR2};
use signal_hook::iterator::Signals;

use super::{cancel, watchdog};

/// A worker adds this to its exit status, to tell it from that of a compiler that calls `exit`.
pub(super) const FINISHED: u8 = 90;
/// The status of a worker that was interrupted and got to no summary.
pub(super) const ABANDONED: u8 = 3;

/// A command may overrun `--time` by a tenth, or by this much. The three steps need all of this.
const LEAST_OVERRUN: Duration = Duration::from_secs(3);
/// The most that work in hand gets between the end of `--time` and the stop.
const LONGEST_GRACE: Duration = Duration::from_secs(60);
const STOP_TO_CANCEL: Duration = Duration::from_millis(800);
const CANCEL_TO_EXIT: Duration = Duration::from_millis(700);
const STOP_TO_ABANDON: Duration = Duration::from_secs(20);
/// A worker that starts out cancelled still gets this long to ask its compiler for its version.
const OPENING_TIME: Duration = Duration::from_secs(1);

static STOP: AtomicBool = AtomicBool::new(false);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// What the supervisor tells a worker.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct WorkerArgs {
    pub(super) supervisor: i32,
    pub(super) is_restart: bool,
    pub(super) started: SystemTime,
    pub(super) interrupted: Option<SystemTime>,
}

impl FromStr for WorkerArgs {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}

pub(super) fn since(moment: SystemTime) -> Duration {
    moment.elapsed().unwrap_or_default()
}

fn until(moment: SystemTime) -> Duration {
    moment.duration_since(SystemTime::now()).unwrap_or_default()
}

/// The running worker's view of its supervisor.
#[derive(Clone, Copy)]
pub struct Worker {
    worker_args: WorkerArgs,
    started: SystemTime,
}

impl Worker {
    pub fn enter(worker_args: WorkerArgs) -> Result<Self> {
        let worker = Self { worker_args, started: SystemTime::now() };
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGUSR2])?;
        process::set_parent_process_death_signal(Some(Signal::USR2))?;
        if process::getppid() != Pid::from_raw(worker_args.supervisor) {
            bail!("the supervisor is gone");
        }
        if let Some(moment) = worker_args.interrupted {
            worker.interrupt(moment);
        }
        spawn(move || {
            for signal in &mut signals {
                if signal == SIGUSR2 {
                    phidiff_backends::remove_scratch(process::getpgrp());
                    let _ = process::kill_current_process_group(Signal::KILL);
                }
                worker.interrupt(SystemTime::now());
            }
        });
        watchdog::start();
        Ok(worker)
    }

    fn interrupt(self, moment: SystemTime) {
        INTERRUPTED.store(true, Relaxed);
        self.end_from(moment);
        spawn(move || {
            sleep(until(moment.max(self.started) + STOP_TO_ABANDON));
            signal_hook::low_level::exit(Self::exit_status(ABANDONED).into());
        });
    }

    /// Ends the command soon after it has run for `limit`. Work in hand gets half of what the
    /// allowed overrun has to spare.
    pub fn limit_time(self, limit: Duration) {
        let grace = ((limit / 10).saturating_sub(LEAST_OVERRUN) / 2).min(LONGEST_GRACE);
        if let Some(stop) = self.worker_args.started.checked_add(limit.saturating_add(grace)) {
            self.end_from(stop);
        }
    }

    /// Takes the three steps, the first at the moment `stop`.
    fn end_from(self, stop: SystemTime) {
        // What is overdue must hold before the work goes on.
        STOP.fetch_or(until(stop).is_zero(), Relaxed);
        if since(stop) >= STOP_TO_CANCEL {
            cancel::cancel();
        }
        spawn(move || {
            sleep(until(stop));
            STOP.store(true, Relaxed);
            sleep(until(stop + STOP_TO_CANCEL));
            cancel::cancel();
            sleep(until(self.started + OPENING_TIME));
            phidiff_backends::kill_compilers();
            sleep(CANCEL_TO_EXIT);
            if cancel::is_any_test_running() {
                signal_hook::low_level::exit(watchdog::GAVE_UP);
            }
        });
    }

    /// Whether an earlier worker died on this command.
    pub fn is_restart(&self) -> bool {
        self.worker_args.is_restart
    }

    /// When the user started the command, which tells its workers from those of another.
    pub fn command_started(&self) -> SystemTime {
        self.worker_args.started
    }

    /// How long ago the user started the command.
    pub fn elapsed(&self) -> Duration {
        since(self.worker_args.started)
    }

    /// Raised when the command should wind up.
    pub fn stop(&self) -> &'static AtomicBool {
        &STOP
    }

    pub fn is_stopping(&self) -> bool {
        STOP.load(Relaxed)
    }

    /// Whether a signal, and not the time, is why it should.
    pub fn is_interrupted(&self) -> bool {
        INTERRUPTED.load(Relaxed)
    }

    /// Why it should, if it should, as the start of a message.
    pub fn why_stopping(&self) -> Option<&'static str> {
        let why = if self.is_interrupted() { "interrupted" } else { "the time ended" };
        self.is_stopping().then_some(why)
    }

    /// Takes only the first step, so that the work in hand is finished.
    pub fn stop_after(&self, delay: Duration) {
        spawn(move || {
            sleep(delay);
            STOP.store(true, Relaxed);
        });
    }

    /// Tells the supervisor that the work is past what killed the last worker.
    pub fn report_recovery(&self) {
        if let Some(supervisor) = Pid::from_raw(self.worker_args.supervisor) {
            let _ = process::kill_process(supervisor, Signal::USR1);
        }
    }

    /// The exit status that passes `status` to the supervisor.
    pub fn exit_status(status: u8) -> u8 {
        FINISHED + status
    }
}
