//! A running child, whose pipes are read without ever blocking on it.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

use super::usage::process_tree;

pub const TICK: Duration = Duration::from_millis(50);
/// How long an aborted compiler has to say where it was.
const ABORT_GRACE: Duration = Duration::from_secs(2);
/// Of a longer standard error, only the end is kept.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

pub struct WatchedChild {
    pub process: Child,
    /// What has come from standard output, if that is a pipe.
    pub output: Vec<u8>,
    messages: Vec<u8>,
    /// Set whenever something comes from a pipe.
    pub has_written: bool,
}

impl WatchedChild {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let process = command.stderr(Stdio::piped()).spawn()?;
        let child = Self { process, output: Vec::new(), messages: Vec::new(), has_written: false };
        child.limit(Resource::Core, 0);
        Ok(child)
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    pub fn limit(&self, resource: Resource, most: u64) {
        let limit = Rlimit { current: Some(most), maximum: Some(most) };
        // This fails only if the child is gone or the limit is lower already.
        let _ = process::prlimit(Some(self.pid()), resource, limit);
    }

    /// Its standard error since this was last asked.
    pub fn take_messages(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.messages)).into_owned()
    }

    /// Waits until it writes or a tick has passed, and gives its status if it has ended.
    pub fn wait_a_tick(&mut self) -> io::Result<Option<ExitStatus>> {
        if self.read_pipes(TICK)? {
            self.has_written = true;
            return Ok(None);
        }
        let status = self.process.try_wait()?;
        if status.is_some() {
            // It may have written between the reading and its end.
            self.read_pipes(Duration::ZERO)?;
        }
        Ok(status)
    }

    /// Kills it and all that it started.
    pub fn kill(&self) {
        signal(&process_tree(self.pid()), Signal::KILL);
    }

    /// Aborts it and all that it started. LLVM then names the pass and function that it was in.
    pub fn abort(&mut self) -> io::Result<()> {
        let tree = process_tree(self.pid());
        signal(&tree, Signal::ABORT);
        let start = Instant::now();
        while self.process.stderr.is_some() && start.elapsed() < ABORT_GRACE {
            self.read_pipes(TICK)?;
        }
        signal(&tree, Signal::KILL);
        self.process.wait().map(drop)
    }

    /// Says whether anything came within `timeout`.
    fn read_pipes(&mut self, timeout: Duration) -> io::Result<bool> {
        let Child { stdout, stderr, .. } = &mut self.process;
        let pipes = [stdout.as_ref().map(AsFd::as_fd), stderr.as_ref().map(AsFd::as_fd)];
        let mut polled: Vec<_> =
            pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        // The pipes close a moment before the process is gone.
        let timeout =
            if polled.is_empty() { timeout.min(Duration::from_micros(200)) } else { timeout };
        let timeout = timeout.try_into().expect("a tick is short");
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&timeout)))?;
        let mut ready = polled.iter().map(|pipe| !pipe.revents().is_empty());
        let [has_output, has_messages] = pipes.map(|it| it.is_some() && ready.next() == Some(true));
        if self.messages.len() > MAX_MESSAGE_BYTES {
            self.messages.drain(..MAX_MESSAGE_BYTES / 2);
        }
        let output = has_output && read_chunk(stdout, &mut self.output)?;
        let messages = has_messages && read_chunk(stderr, &mut self.messages)?;
        Ok(output || messages)
    }
}

/// Reads all that a pipe can hold, and says whether there was anything. At its end it is closed.
fn read_chunk(pipe: &mut Option<impl Read>, bytes: &mut Vec<u8>) -> io::Result<bool> {
    let mut chunk = [0; 1 << 16];
    let length = pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk))?;
    bytes.extend(&chunk[..length]);
    if length == 0 {
        *pipe = None;
    }
    Ok(length > 0)
}

fn signal(processes: &[Pid], signal: Signal) {
    processes.iter().for_each(|pid| _ = process::kill_process(*pid, signal));
}
