//! Runs a command in a child process, and starts it again if a compiler or an emulator kills it.
//!
//! The worker does all of the command's work and prints its results last, so a restart repeats no
//! output. What it had in flight is what follows its last checkpoint: a restarted worker tests that
//! much in probe processes, which pin the death on its case.
//!
//! The worker leads a process group of its own. Ctrl-C so reaches no compiler, where it would look
//! like a crash, and one signal clears up whatever a dead worker left running.

use std::fs::File;
use std::io::Seek;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use rustix::process::{self, Pid, Signal};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

use crate::commands::Status;
use crate::tester::watchdog;

/// Still names this very program after a rebuild has replaced its file.
pub const THIS_PROGRAM: &str = "/proc/self/exe";
/// The hidden option that makes the command a worker.
pub const OPTION: &str = "worker";

/// A worker adds this to its exit status, to tell it from that of a compiler that calls `exit`.
const FINISHED: u8 = 90;
/// How many workers in a row may die without getting past what killed the one before.
const FRUITLESS_RESTARTS: u32 = 3;

/// What the supervisor tells a worker.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Briefing {
    supervisor: i32,
    is_restart: bool,
    started: SystemTime,
}

impl FromStr for Briefing {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}

/// Runs this process's command line in workers until one finishes, and returns its exit status.
/// Each of them reads `input` from its start, in place of standard input.
pub fn supervise(mut input: Option<File>) -> Result<Status> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1])?;
    let supervisor = process::getpid().as_raw_pid();
    let mut briefing = Briefing { supervisor, is_restart: false, started: SystemTime::now() };
    let mut interrupted: Option<Instant> = None;
    let mut fruitless = 0;
    loop {
        let mut args = std::env::args_os();
        let stdin = match &mut input {
            Some(file) => file.rewind().and_then(|()| file.try_clone())?.into(),
            None => Stdio::inherit(),
        };
        let mut worker = Command::new(THIS_PROGRAM)
            .arg0(args.next().unwrap_or_default())
            .arg(format!("--{OPTION}={}", serde_json::to_string(&briefing)?))
            .args(args)
            .stdin(stdin)
            .envs(crate::address_limit::worker_environment())
            .process_group(0)
            .spawn()
            .context("cannot start the worker process")?;
        let group = Pid::from_child(&worker);
        let status = loop {
            for signal in signals.wait() {
                match (signal, interrupted) {
                    (SIGCHLD, _) => {}
                    (SIGUSR1, _) => fruitless = 0,
                    (_, None) => {
                        interrupted = Some(Instant::now());
                        let _ = process::kill_process(group, Signal::TERM);
                    }
                    // `timeout` sends each signal twice, which is not a user who insists.
                    (_, Some(first)) if first.elapsed() < Duration::from_millis(500) => {}
                    (_, Some(_)) => _ = process::kill_process_group(group, Signal::KILL),
                }
            }
            if let Some(status) = worker.try_wait()? {
                break status;
            }
        };
        let _ = process::kill_process_group(group, Signal::KILL);
        let finished = status.code().and_then(|code| (code as u8).checked_sub(FINISHED));
        phidiff_backends::remove_scratch(group);
        match finished.and_then(Status::from_repr) {
            Some(status) => return Ok(status),
            _ if interrupted.is_some() => bail!("interrupted; what was saved is safe"),
            _ if fruitless == FRUITLESS_RESTARTS => {
                bail!("the worker process keeps dying ({status}), and not in a compiler")
            }
            _ => fruitless += 1,
        }
        briefing.is_restart = true;
    }
}

/// The running worker's view of its supervisor.
pub struct Worker {
    briefing: Briefing,
    stop: Arc<AtomicBool>,
}

impl Worker {
    pub fn enter(briefing: Briefing) -> Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGUSR2])?;
        let abandon = || {
            phidiff_backends::remove_scratch(process::getpgrp());
            let _ = process::kill_current_process_group(Signal::KILL);
        };
        process::set_parent_process_death_signal(Some(Signal::USR2))?;
        if process::getppid() != Pid::from_raw(briefing.supervisor) {
            bail!("the supervisor is gone");
        }
        let flag = stop.clone();
        std::thread::spawn(move || {
            for signal in &mut signals {
                if signal == SIGUSR2 { abandon() } else { flag.store(true, Relaxed) }
            }
        });
        watchdog::start();
        Ok(Self { briefing, stop })
    }

    /// Whether an earlier worker died on this command.
    pub fn is_restart(&self) -> bool {
        self.briefing.is_restart
    }

    /// When the user started the command, which tells its workers from those of another.
    pub fn command_started(&self) -> SystemTime {
        self.briefing.started
    }

    /// Raised when the command should wind up.
    pub fn stop(&self) -> &AtomicBool {
        &self.stop
    }

    pub fn stop_after(&self, delay: Duration) {
        let stop = self.stop.clone();
        std::thread::spawn(move || {
            std::thread::sleep(delay);
            stop.store(true, Relaxed);
        });
    }

    /// Tells the supervisor that the work is past what killed the last worker.
    pub fn report_recovery(&self) {
        if let Some(supervisor) = Pid::from_raw(self.briefing.supervisor) {
            let _ = process::kill_process(supervisor, Signal::USR1);
        }
    }

    /// The exit status that passes `status` to the supervisor.
    pub fn exit_status(status: Status) -> u8 {
        FINISHED + status as u8
    }
}
