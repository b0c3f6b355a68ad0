//! Child processes that may crash, hang or flood their output.
//!
//! [`run`] gives one its whole input and limits its time and memory. A [`Server`] answers requests
//! until it dies, and limits itself. For both, `child` keeps the end of standard error, prevents core
//! files and notices the exit.
//!
//! A child stays in phidiff's process group, which is killed when phidiff ends.

mod child;
mod server;
mod silence;
mod usage;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Resource;

use self::child::{TICK, WatchedChild};
pub use self::server::{Response, Server};
pub use self::silence::Silence;
use self::usage::ResourceUsage;
pub use self::usage::own_resident_bytes;

const MAX_RESIDENT_BYTES: u64 = 4 << 30;
/// More than the loader takes. Some bugs make `llc` write gigabytes of padding.
const MAX_FILE_BYTES: u64 = 128 << 20;

static KILLING: AtomicBool = AtomicBool::new(false);

/// Kills the children of [`run`] and lets no more start. Their callers get an error.
pub fn kill_compilers() {
    KILLING.store(true, Relaxed);
}

fn ensure_wanted() -> io::Result<()> {
    if KILLING.load(Relaxed) { Err(io::Error::other("phidiff is stopping")) } else { Ok(()) }
}

pub enum Termination {
    Exited(ExitStatus),
    /// It ran out of time or memory, and was stopped.
    Exhausted,
}

pub struct FinishedRun {
    pub termination: Termination,
    /// Empty unless it succeeded.
    pub output: Vec<u8>,
    pub messages: String,
}

impl FinishedRun {
    pub fn succeeded(&self) -> bool {
        matches!(self.termination, Termination::Exited(status) if status.success())
    }

    pub fn was_killed(&self) -> bool {
        matches!(self.termination, Termination::Exited(status) if was_killed(status))
    }

    pub fn is_exhausted(&self) -> bool {
        matches!(self.termination, Termination::Exhausted)
    }
}

/// Whether a process was ended by someone else's signal, or by the kernel's for lack of memory, which
/// says nothing of its input. A shell passes its child's signal on as 128 more.
pub fn was_killed(status: ExitStatus) -> bool {
    matches!(status.signal().or(status.code().map(|code| code - 128)), Some(1 | 2 | 9 | 15))
}

/// How long a child may compute or sleep. Its waits for a processor do not count.
#[derive(Clone, Copy)]
pub struct Timeouts {
    pub total: Duration,
    /// Since it last wrote a message.
    pub silence: Duration,
}

impl From<Duration> for Timeouts {
    fn from(total: Duration) -> Self {
        Self { total, silence: total }
    }
}

pub fn run(command: &mut Command, input: &[u8], timeouts: Timeouts) -> io::Result<FinishedRun> {
    // LLVM would otherwise start a symbolizer on each crash, which takes longer than compiling.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    ensure_wanted()?;
    let (mut stdin, mut stdout) = (memory_file()?, memory_file()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut child = WatchedChild::spawn(command.stdin(stdin).stdout(stdout.try_clone()?))?;
    child.limit(Resource::Fsize, MAX_FILE_BYTES);
    let termination = wait_within(&mut child, timeouts)?;
    let mut finished =
        FinishedRun { termination, output: Vec::new(), messages: child.take_messages() };
    if finished.succeeded() {
        stdout.rewind()?;
        stdout.read_to_end(&mut finished.output)?;
    }
    Ok(finished)
}

fn memory_file() -> io::Result<File> {
    Ok(memfd_create("phidiff", MemfdFlags::CLOEXEC)?.into())
}

fn wait_within(child: &mut WatchedChild, timeouts: Timeouts) -> io::Result<Termination> {
    let (mut slept, mut last_message) = (Duration::ZERO, Duration::ZERO);
    let (mut measured, mut silence) = (Instant::now(), Duration::ZERO);
    loop {
        ensure_wanted().inspect_err(|_| {
            child.kill();
            Silence::add_unbroken(silence);
        })?;
        if let Some(status) = child.wait_a_tick()? {
            Silence::add_broken(silence);
            return Ok(Termination::Exited(status));
        }
        if measured.elapsed() < TICK {
            continue;
        }
        measured = Instant::now();
        let usage = ResourceUsage::of(child.pid());
        slept += if usage.is_runnable { Duration::ZERO } else { TICK };
        let spent = usage.computed + slept;
        if std::mem::take(&mut child.has_written) {
            Silence::add_broken(silence);
            last_message = spent;
        }
        silence = spent.saturating_sub(last_message);
        let is_late = spent > timeouts.total || silence > timeouts.silence;
        if is_late || usage.resident_bytes > MAX_RESIDENT_BYTES {
            child.abort()?;
            Silence::add_unbroken(silence);
            return Ok(Termination::Exhausted);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> FinishedRun {
        let limit = Duration::from_millis(300).into();
        run(Command::new("sh").args(["-c", script]), b"in", limit).unwrap()
    }

    #[test]
    fn both_streams_and_the_status_come_back() {
        let finished = shell("cat; echo oops >&2");
        assert_eq!((&finished.output[..], &*finished.messages), (&b"in"[..], "oops\n"));
        assert!(
            matches!(shell("exit 3").termination, Termination::Exited(status) if status.code() == Some(3))
        );
    }

    #[test]
    fn only_messages_put_off_the_limit_on_silence() {
        let limit =
            Timeouts { total: Duration::from_secs(600), silence: Duration::from_millis(500) };
        let shell = |script| run(Command::new("sh").args(["-c", script]), b"", limit).unwrap();
        assert!(shell("for i in $(seq 15); do sleep 0.05; echo >&2; done").succeeded());
        assert!(matches!(shell("echo >&2; sleep 100").termination, Termination::Exhausted));
    }

    #[test]
    fn a_loop_a_sleep_and_a_flood_are_stopped() {
        for script in ["while :; do :; done", "sleep 100; :", "exec 2>&-; sleep 100", "yes >&2"] {
            assert!(matches!(shell(script).termination, Termination::Exhausted), "{script}");
        }
    }
}
