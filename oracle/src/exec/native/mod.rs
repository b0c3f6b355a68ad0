//! The native executor: x86 code runs on the processor, in a forked worker that plays scripts.
//!
//! The two processes share memory for code, data, steps and snapshots, and a batch of calls costs
//! one message each way. Nothing that the worker writes is trusted beyond being bytes.

mod protocol;
mod sandbox;
mod signals;
mod switch;
mod worker;

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::Mutex;

use rustix::process::{self, Pid, Signal, WaitOptions};

use self::protocol::{Message, Request, Shared};
use super::memory::replace_code;
use super::script::{Miss, Step};
use super::{Engine, ExecError, Played};
use crate::loader::Image;
use crate::targets::Isa;

pub struct Native {
    isa: &'static Isa,
    worker: Worker,
    is_loaded: bool,
    expects_runaway: bool,
}

impl Native {
    pub fn new(isa: &'static Isa) -> Result<Self, ExecError> {
        if !isa.is_x86() || !std::is_x86_feature_detected!("xsave") {
            return Err(ExecError::NotNative);
        }
        let worker = Worker::spawn(isa).map_err(ExecError::Worker)?;
        Ok(Self { isa, worker, is_loaded: false, expects_runaway: false })
    }

    /// Shortens the wait for code that the emulator has already seen running away.
    pub fn expect_runaway(&mut self, expected: bool) {
        self.expects_runaway = expected;
    }

    fn attempt(
        &mut self,
        image: &Image,
        steps: &[Step],
        snapshots: usize,
    ) -> io::Result<Option<Miss>> {
        let is_new_program = !std::mem::replace(&mut self.is_loaded, true);
        if is_new_program {
            self.worker.load(image);
        }
        self.worker.play(
            steps,
            Request {
                data_size: image.data.len(),
                steps: steps.len(),
                snapshots,
                is_new_program,
                expects_runaway: self.expects_runaway,
            },
        )
    }
}

impl Engine for Native {
    fn load(&mut self, _: &Image) -> Result<(), ExecError> {
        self.is_loaded = false;
        Ok(())
    }

    fn play(
        &mut self,
        image: &Image,
        steps: &[Step],
        snapshots: usize,
    ) -> Result<Played<'_>, ExecError> {
        if steps.len() > protocol::MAX_STEPS {
            return Err(ExecError::ScriptTooLong);
        }
        // A worker can be killed from outside, which says nothing about the code.
        let miss = self.attempt(image, steps, snapshots).or_else(|_| {
            self.worker = Worker::spawn(self.isa)?;
            self.is_loaded = false;
            self.attempt(image, steps, snapshots)
        });
        let miss = miss.map_err(ExecError::Worker)?;
        // SAFETY: the worker has replied, and writes nothing until it is next asked.
        Ok((miss, unsafe { &*self.worker.shared.snapshots(snapshots * image.data.len()) }))
    }
}

/// The campaign's end of a worker process.
struct Worker {
    pid: Pid,
    shared: Shared,
    requests: PipeWriter,
    /// Held open so that writing to a dead worker raises no SIGPIPE.
    _requests_reader: PipeReader,
    replies: PipeReader,
    code_size: usize,
}

impl Worker {
    fn spawn(isa: &'static Isa) -> io::Result<Self> {
        // A worker must know of every other worker's shared memory, to unmap it.
        static SPAWNING: Mutex<()> = Mutex::new(());
        let _only_one = SPAWNING.lock();
        let shared = Shared::new()?;
        let ((requests_reader, requests), (replies, replies_writer)) = (io::pipe()?, io::pipe()?);
        let inheritance =
            worker::Inheritance::gather(isa, &shared, &requests_reader, replies_writer)?;
        // SAFETY: the child takes no lock and allocates nothing, so it does not need the threads
        // that it loses, and it never returns.
        let pid = match unsafe { libc::fork() } {
            0 => inheritance.serve(),
            pid => Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?,
        };
        drop(inheritance);
        let mut worker = Self {
            pid,
            shared,
            requests,
            _requests_reader: requests_reader,
            replies,
            code_size: 0,
        };
        match worker.receive()? {
            [0, ..] => Ok(worker),
            [error, ..] => Err(io::Error::from_raw_os_error(error as i32)),
        }
    }

    fn load(&mut self, image: &Image) {
        // SAFETY: the regions have the guest's own sizes, and the worker is waiting for a request.
        unsafe {
            replace_code(self.shared.code(), self.code_size, &image.code);
            (*self.shared.data(image.data.len())).copy_from_slice(&image.data);
        }
        self.code_size = image.code.len();
    }

    fn play(&mut self, steps: &[Step], request: Request) -> io::Result<Option<Miss>> {
        let room = self.shared.steps(steps.len());
        // SAFETY: the room is aligned and large enough, and the worker is waiting for a request.
        unsafe { std::ptr::copy_nonoverlapping(steps.as_ptr(), room.cast(), steps.len()) };
        self.requests.write_all(request.encode().map(u64::to_ne_bytes).as_flattened())?;
        protocol::decode_reply(self.receive()?, steps.len())
            .ok_or(io::ErrorKind::InvalidData.into())
    }

    fn receive(&mut self) -> io::Result<Message> {
        let mut words = Message::default().map(u64::to_ne_bytes);
        self.replies.read_exact(words.as_flattened_mut())?;
        Ok(words.map(u64::from_ne_bytes))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The worker may be dead already, and there is nothing else to be done with a failure.
        let _ = process::kill_process(self.pid, Signal::KILL);
        let _ =
            rustix::io::retry_on_intr(|| process::waitpid(Some(self.pid), WaitOptions::empty()));
    }
}
