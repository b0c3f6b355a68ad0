//! Runs a command in a child process, and starts it again if a compiler or an emulator kills it.
//!
//! The worker does all of the command's work and prints its results last, so a restart repeats no
//! output. What it had in flight is what follows its last checkpoint: a restarted worker tests that
//! much in probe processes, which pin the death on its case.
//!
//! The worker leads a process group of its own. Ctrl-C so reaches no compiler, where it would look
//! like a crash, and one signal stops, continues or clears up all that the worker started.
//!
//! A signal, or the end of `--time`, ends a worker in three steps:
//!
//! 1. *Stop.* Nothing new starts, and a reduction ends with its best result.
//! 2. *Cancel*, a moment later. External compilers are killed and every test fails, so the worker
//!    goes on to its summary.
//! 3. If a test still does not return, as when a compiler inside phidiff sleeps, the worker exits.
//!    Its successor starts out cancelled, and prints the summary from the output folder.

use std::fs::File;
use std::io::Seek;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{sleep, spawn};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use rustix::process::{self, Pid, Signal};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

use super::{THIS_PROGRAM, address_limit, cancel, watchdog};

/// The hidden option that makes the command a worker.
pub const OPTION: &str = "worker";

/// A worker adds this to its exit status, to tell it from that of a compiler that calls `exit`.
const FINISHED: u8 = 90;
const HIGHEST_STATUS: u8 = 2;
/// How many workers in a row may die without getting past what killed the one before.
const FRUITLESS_RESTARTS: u32 = 3;

/// A command may overrun `--time` by a tenth, or by this much. The three steps need all of this.
const LEAST_OVERRUN: Duration = Duration::from_secs(3);
/// The most that work in hand gets between the end of `--time` and the stop.
const LONGEST_GRACE: Duration = Duration::from_secs(60);
const STOP_TO_CANCEL: Duration = Duration::from_millis(800);
const CANCEL_TO_EXIT: Duration = Duration::from_millis(700);
/// A worker that starts out cancelled still gets this long to ask its compiler for its version.
const OPENING_TIME: Duration = Duration::from_secs(1);

static STOP: AtomicBool = AtomicBool::new(false);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// What the supervisor tells a worker.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct WorkerArgs {
    supervisor: i32,
    is_restart: bool,
    started: SystemTime,
    interrupted: Option<SystemTime>,
}

impl FromStr for WorkerArgs {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}

/// Runs this process's command line in workers until one finishes, and returns its exit status.
/// Each of them reads `input` from its start, in place of standard input.
pub fn supervise(mut input: Option<File>) -> Result<u8> {
    // `nohup` protects a command by starting it with SIGHUP ignored.
    let optional = [SIGHUP, SIGTSTP].into_iter().filter(|signal| !is_ignored(*signal));
    let mut signals = Signals::new(optional.chain([SIGCHLD, SIGINT, SIGTERM, SIGUSR1]))?;
    let mut worker_args = WorkerArgs {
        supervisor: process::getpid().as_raw_pid(),
        is_restart: false,
        started: SystemTime::now(),
        interrupted: None,
    };
    let (mut fruitless, mut user_insists) = (0, false);
    loop {
        let mut args = std::env::args_os();
        let stdin = match &mut input {
            Some(file) => file.rewind().and_then(|()| file.try_clone())?.into(),
            None => Stdio::inherit(),
        };
        let mut worker = Command::new(THIS_PROGRAM)
            .arg0(args.next().unwrap_or_default())
            .arg(format!("--{OPTION}={}", serde_json::to_string(&worker_args)?))
            .args(args)
            .stdin(stdin)
            .envs(address_limit::worker_environment())
            .process_group(0)
            .spawn()
            .context("cannot start the worker process")?;
        let group = Pid::from_child(&worker);
        let signal_group = |signal| _ = process::kill_process_group(group, signal);
        let status = loop {
            for signal in signals.wait() {
                match (signal, worker_args.interrupted) {
                    (SIGCHLD, _) => {}
                    (SIGUSR1, _) => fruitless = 0,
                    (SIGTSTP, _) => {
                        signal_group(Signal::STOP);
                        // This returns once the shell continues the job.
                        signal_hook::low_level::emulate_default_handler(SIGTSTP)?;
                        signal_group(Signal::CONT);
                    }
                    (_, None) => {
                        worker_args.interrupted = Some(SystemTime::now());
                        let _ = process::kill_process(group, Signal::TERM);
                    }
                    // `timeout` sends each signal twice, which is not a user who insists.
                    (_, Some(first)) if since(first) < Duration::from_millis(500) => {}
                    (_, Some(_)) => {
                        user_insists = true;
                        signal_group(Signal::KILL);
                    }
                }
            }
            if let Some(status) = worker.try_wait()? {
                break status;
            }
        };
        signal_group(Signal::KILL);
        let finished = status.code().and_then(|code| (code as u8).checked_sub(FINISHED));
        phidiff_backends::remove_scratch(group);
        match finished {
            Some(status @ ..=HIGHEST_STATUS) => return Ok(status),
            _ if user_insists => bail!("interrupted; what was saved is safe"),
            _ if fruitless == FRUITLESS_RESTARTS => {
                bail!("the worker process keeps dying ({status}), and not in a compiler")
            }
            _ => fruitless += 1,
        }
        worker_args.is_restart = true;
    }
}

/// Reads the mask of ignored signals that proc_pid_status(5) describes.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal - 1)) != 0)
}

fn since(moment: SystemTime) -> Duration {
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

    /// Whether a signal, and not the time, is why it should.
    pub fn is_interrupted(&self) -> bool {
        INTERRUPTED.load(Relaxed)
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
