//! Runs a compiler as a child process, within bounds of time and memory.
//!
//! The child stays in phidiff's process group, which is killed when phidiff ends.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

const TICK: Duration = Duration::from_millis(50);
/// How long an aborted compiler has to say where it was.
const LAST_WORDS: Duration = Duration::from_secs(2);
const MAX_RESIDENT_BYTES: u64 = 4 << 30;
/// More than the loader takes. Some bugs make `llc` write gigabytes of padding.
const MAX_FILE_BYTES: u64 = 128 << 20;
/// Of a longer standard error, only the end is kept.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

static KILLING: AtomicBool = AtomicBool::new(false);

/// Kills the compilers that are running and lets no more start. Their callers get an error.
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

    /// Whether it was ended by a signal that comes from outside, and so says nothing of the input. A
    /// shell passes its child's signal on as 128 more.
    pub fn was_killed(&self) -> bool {
        let Termination::Exited(status) = self.termination else { return false };
        matches!(status.signal().or(status.code().map(|code| code - 128)), Some(1 | 2 | 9 | 15))
    }
}

/// How long a compiler may compute or sleep. Its waits for a processor do not count.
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

pub fn run(command: &mut Command, input: &[u8], limit: Timeouts) -> io::Result<FinishedRun> {
    // LLVM would otherwise start a symbolizer on each crash, which takes longer than compiling.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    ensure_wanted()?;
    let (mut stdin, mut stdout) = (memory_file()?, memory_file()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut child =
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(Stdio::piped()).spawn()?;
    for (resource, most) in [(Resource::Core, 0), (Resource::Fsize, MAX_FILE_BYTES)] {
        let limit = Rlimit { current: Some(most), maximum: Some(most) };
        // This fails only if the child is gone or the limit is lower already.
        let _ = process::prlimit(Some(Pid::from_child(&child)), resource, limit);
    }
    let mut messages = Vec::new();
    let termination = match watch(&mut child, &mut messages, limit)? {
        Some(status) => Termination::Exited(status),
        None => {
            stop(&mut child, &mut messages)?;
            Termination::Exhausted
        }
    };
    let mut output = Vec::new();
    if matches!(termination, Termination::Exited(status) if status.success()) {
        stdout.rewind()?;
        stdout.read_to_end(&mut output)?;
    }
    Ok(FinishedRun {
        termination,
        output,
        messages: String::from_utf8_lossy(&messages).into_owned(),
    })
}

fn memory_file() -> io::Result<File> {
    Ok(memfd_create("phidiff", MemfdFlags::CLOEXEC)?.into())
}

/// Gathers messages until the child ends, or gives `None` once it is past its bounds.
fn watch(
    child: &mut Child,
    messages: &mut Vec<u8>,
    limit: Timeouts,
) -> io::Result<Option<ExitStatus>> {
    let mut slept = Duration::ZERO;
    let mut measured = std::time::Instant::now();
    let (mut has_spoken, mut spoke_at) = (false, Duration::ZERO);
    loop {
        ensure_wanted().inspect_err(|_| {
            let family = family(Pid::from_child(child));
            family.into_iter().for_each(|pid| _ = process::kill_process(pid, Signal::KILL));
        })?;
        let is_quiet = listen(child, messages)?;
        has_spoken |= !is_quiet;
        if is_quiet && let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        if measured.elapsed() >= TICK {
            measured = std::time::Instant::now();
            let usage = ResourceUsage::of(Pid::from_child(child));
            slept += if usage.is_runnable { Duration::ZERO } else { TICK };
            let spent = usage.computed + slept;
            if std::mem::take(&mut has_spoken) {
                spoke_at = spent;
            }
            let is_late = spent > limit.total || spent > spoke_at + limit.silence;
            if is_late || usage.resident_bytes > MAX_RESIDENT_BYTES {
                return Ok(None);
            }
        }
    }
}

/// Waits up to a tick for messages, and says whether there were none.
fn listen(child: &mut Child, messages: &mut Vec<u8>) -> io::Result<bool> {
    let Some(pipe) = &mut child.stderr else {
        // The pipe closes a moment before the process is gone.
        std::thread::sleep(Duration::from_micros(200));
        return Ok(true);
    };
    let tick = TICK.try_into().expect("a tick is short");
    match poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&tick)) {
        Ok(0) => return Ok(true),
        Err(rustix::io::Errno::INTR) => return Ok(false),
        result => result?,
    };
    let mut chunk = [0; 1 << 16];
    let length = pipe.read(&mut chunk)?;
    if messages.len() > MAX_MESSAGE_BYTES {
        messages.drain(..MAX_MESSAGE_BYTES / 2);
    }
    messages.extend(&chunk[..length]);
    if length == 0 {
        child.stderr = None;
    }
    Ok(length == 0)
}

/// Aborts the child and all that it started. LLVM then names the pass and function it was in.
fn stop(child: &mut Child, messages: &mut Vec<u8>) -> io::Result<()> {
    let family = family(Pid::from_child(child));
    let signal = |signal| family.iter().for_each(|pid| _ = process::kill_process(*pid, signal));
    signal(Signal::ABORT);
    let start = std::time::Instant::now();
    while child.stderr.is_some() && start.elapsed() < LAST_WORDS {
        listen(child, messages)?;
    }
    signal(Signal::KILL);
    child.wait().map(drop)
}

fn proc_path(pid: Pid, name: &str) -> PathBuf {
    format!("/proc/{}/{name}", pid.as_raw_pid()).into()
}

/// A process and its descendants.
fn family(root: Pid) -> Vec<Pid> {
    let mut family = vec![root];
    let mut next = 0;
    while let Some(&pid) = family.get(next) {
        for thread in fs::read_dir(proc_path(pid, "task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            family
                .extend(children.split(' ').filter_map(|child| Pid::from_raw(child.parse().ok()?)));
        }
        next += 1;
    }
    family
}

#[derive(Default)]
struct ResourceUsage {
    computed: Duration,
    resident_bytes: u64,
    is_runnable: bool,
}

impl ResourceUsage {
    /// That of a process and its descendants. The fields are numbered as in proc_pid_stat(5).
    fn of(root: Pid) -> Self {
        let mut usage = Self::default();
        for pid in family(root) {
            let stat = fs::read_to_string(proc_path(pid, "stat")).unwrap_or_default();
            let fields: Vec<_> = stat.rsplit(") ").next().unwrap_or_default().split(' ').collect();
            let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
            let ticks: u64 = (14..=17).filter_map(number).sum();
            usage.computed +=
                Duration::from_millis(1000 * ticks / rustix::param::clock_ticks_per_second());
            usage.resident_bytes += number(24).unwrap_or(0) * rustix::param::page_size() as u64;
            usage.is_runnable |= matches!(fields[0], "R" | "D");
        }
        usage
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
