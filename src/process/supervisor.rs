//! Runs a command in a child process, and starts it again if a compiler or an emulator kills it.
//!
//! The worker does all of the command's work and prints its results last, so a restart repeats no
//! output. What it had in flight is what follows its last checkpoint: a restarted worker tests that
//! much in probe processes, which pin the death on its case.
//!
//! The worker leads a process group of its own. Ctrl-C so reaches no compiler, where it would look
//! like a crash, and one signal stops, continues or clears up all that the worker started.

use std::fs::File;
use std::io::Seek;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use rustix::process::{self, Pid, Signal};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGTSTP, SIGUSR1};
use signal_hook::iterator::Signals;

use super::worker::{ABANDONED, FINISHED, WorkerArgs, since};
use super::{THIS_PROGRAM, address_limit};

/// The hidden option that makes the command a worker.
pub const OPTION: &str = "worker";

const HIGHEST_STATUS: u8 = 2;
/// How many workers in a row may die without getting past what killed the one before.
const FRUITLESS_RESTARTS: u32 = 3;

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
            _ if user_insists || finished == Some(ABANDONED) => {
                bail!("interrupted; what was saved is safe")
            }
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
