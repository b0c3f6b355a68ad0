//! The native executor: x86 code runs on the processor, in a forked worker that runs the harness.
//!
//! The two processes share memory for code, data, steps and snapshots, and a batch of calls costs
//! one message each way. Nothing that the worker writes is trusted beyond being bytes.

mod protocol;
mod sandbox;
mod signals;
mod switch;
mod trace;
mod worker;

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::Mutex;

use object::Architecture;
use phidiff_oracle::Coverage;
use rustix::process::{self, Pid, Signal, WaitOptions};

use self::protocol::{Message, Shared, WorkerRequest};
use self::trace::Trace;
use super::comparison::Comparison;
use super::emulator::RivalWrite;
use super::harness::noise::Noise;
use super::harness::signals::Signals;
use super::harness::step::{FailedStep, HarnessStep};
use super::memory::replace_code;
use super::{Engine, ExecError, Grace, HarnessReport};
use crate::Verdict;
use crate::address_space::{CODE, Exit, PAGE, STACK};
use crate::loader::Image;
use crate::targets::Isa;

/// How many instructions are traced in a sampled case, and in a thorough one.
const SAMPLED_STEPS: usize = 1000;
const THOROUGH_STEPS: usize = 250_000;

pub struct Native {
    isa: &'static Isa,
    worker: NativeWorker,
    is_loaded: bool,
    grace: Grace,
    trace: Trace,
}

impl Native {
    pub fn new(isa: &'static Isa) -> Result<Self, ExecError> {
        let is_x86 = matches!(isa.elf.architecture, Architecture::I386 | Architecture::X86_64);
        if !is_x86 || !std::is_x86_feature_detected!("xsave") {
            return Err(ExecError::NotNative);
        }
        let worker = NativeWorker::spawn(isa, 0).map_err(ExecError::Worker)?;
        let (grace, trace) = Default::default();
        let mut native = Self { isa, worker, is_loaded: false, grace, trace };
        if native.runs_a_return()? { Ok(native) } else { Err(ExecError::NotNative) }
    }

    /// Some kernels have no 32-bit mode. Every program would fault there, and be believed.
    fn runs_a_return(&mut self) -> Result<bool, ExecError> {
        const RET: u8 = 0xc3;
        let image = Image { code: vec![RET], text_size: 1, data: vec![0], ..Image::default() };
        let (entry, stack_pointer) = (CODE.start as u32, (STACK.end - PAGE) as u32);
        let steps = [
            HarnessStep::Start {
                noise: Noise::default(),
                entry,
                stack_pointer,
                budget: 1,
                signals: Signals::default(),
            },
            HarnessStep::RunTo { exit: Exit::Return.address() as u32 },
        ];
        Ok(self.run_harness(&image, &steps, 0)?.0.is_none())
    }

    /// Makes each call that has a barrier or a rival again, one instruction at a time. If there are
    /// too many instructions, a thorough case has no verdict, unless the calls that are left
    /// take no new path.
    fn check_threads(&mut self, comparison: &mut Comparison) -> Result<Verdict, ExecError> {
        let is_thorough = comparison.is_thorough();
        self.trace.steps_left = if is_thorough { THOROUGH_STEPS } else { SAMPLED_STEPS };
        // Nothing asks again about a runaway here.
        self.grace = Grace::Long;
        let mut covered: Option<Coverage> = None;
        for (index, run) in comparison.threaded_calls() {
            let is_new = covered.as_mut().is_none_or(|covered| covered.add(&run.coverage));
            covered.get_or_insert_with(|| run.coverage.clone());
            let verdict = match self.trace.steps_left {
                0 => Verdict::Agrees,
                _ => comparison.run_threaded(self, index, run)?,
            };
            match self.trace.steps_left {
                0 if is_thorough && is_new => {
                    return Ok(Verdict::Withheld(format!(
                        "the processor checks barriers and the rival for only {THOROUGH_STEPS} \
                         instructions, and the calls run more"
                    )));
                }
                1.. if verdict != Verdict::Agrees => return Ok(verdict),
                _ => {}
            }
        }
        Ok(Verdict::Agrees)
    }

    fn replace_worker(&mut self, room: usize) -> io::Result<()> {
        self.worker = NativeWorker::spawn(self.isa, room)?;
        self.is_loaded = false;
        Ok(())
    }

    fn attempt(
        &mut self,
        image: &Image,
        steps: &[HarnessStep],
        snapshots: usize,
    ) -> io::Result<Option<FailedStep>> {
        let is_new_program = !std::mem::replace(&mut self.is_loaded, true);
        if is_new_program {
            self.worker.load(image);
        }
        self.worker.run_harness(
            steps,
            &mut self.trace,
            WorkerRequest {
                data_size: image.data.len(),
                steps: steps.len(),
                snapshots,
                is_new_program,
                spare_ticks: spare_ticks(self.grace),
            },
        )
    }
}

/// One tick may come at any moment, and a stalled virtual machine can bring more.
fn spare_ticks(grace: Grace) -> usize {
    match grace {
        Grace::Short => 1,
        Grace::Usual => 2,
        Grace::Long => 32,
    }
}

impl Engine for Native {
    fn load(&mut self, _: &Image, grace: Grace) -> Result<(), ExecError> {
        (self.is_loaded, self.grace, self.trace) = (false, grace, Trace::default());
        Ok(())
    }

    fn check(
        &mut self,
        comparison: &mut Comparison,
        image: &Image,
        grace: Grace,
    ) -> Result<Verdict, ExecError> {
        self.load(image, grace)?;
        match comparison.run(self, None)? {
            Verdict::Agrees if comparison.is_sampled() => self.check_threads(comparison),
            verdict => Ok(verdict),
        }
    }

    fn set_rival(&mut self, write: Option<RivalWrite>) {
        self.trace.rival = write;
    }

    fn rival_moments(&self) -> usize {
        self.trace.moments
    }

    fn run_harness(
        &mut self,
        image: &Image,
        steps: &[HarnessStep],
        snapshots: usize,
    ) -> Result<HarnessReport<'_>, ExecError> {
        if steps.len() > protocol::MAX_STEPS {
            return Err(ExecError::TooManySteps);
        }
        let room = size_of_val(steps).max(snapshots.max(1) * image.data.len());
        if room > self.worker.shared.room() {
            self.replace_worker(room).map_err(ExecError::Worker)?;
        }
        // A worker can be killed from outside, which says nothing about the code.
        let failure = self.attempt(image, steps, snapshots).or_else(|_| {
            self.replace_worker(room)?;
            self.attempt(image, steps, snapshots)
        });
        let failure = failure.map_err(ExecError::Worker)?;
        // SAFETY: the worker has replied, and writes nothing until it is next asked.
        Ok((failure, unsafe { &*self.worker.shared.snapshots(snapshots * image.data.len()) }))
    }
}

/// The campaign's end of a worker process.
struct NativeWorker {
    pid: Pid,
    shared: Shared,
    requests: PipeWriter,
    /// Held open so that writing to a dead worker raises no SIGPIPE.
    _requests_reader: PipeReader,
    replies: PipeReader,
    code_size: usize,
}

impl NativeWorker {
    fn spawn(isa: &'static Isa, room: usize) -> io::Result<Self> {
        // A worker must know of every other worker's shared memory, to unmap it.
        static SPAWNING: Mutex<()> = Mutex::new(());
        let _only_one = SPAWNING.lock();
        let shared = Shared::new(room)?;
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

    fn run_harness(
        &mut self,
        steps: &[HarnessStep],
        trace: &mut Trace,
        request: WorkerRequest,
    ) -> io::Result<Option<FailedStep>> {
        let room = self.shared.steps(steps.len());
        // SAFETY: the room is aligned and large enough, and the worker is waiting for a request.
        unsafe { std::ptr::copy_nonoverlapping(steps.as_ptr(), room.cast(), steps.len()) };
        let shared = self.shared.trace();
        // SAFETY: likewise.
        unsafe { shared.write(*trace) };
        self.requests.write_all(request.encode().map(u64::to_ne_bytes).as_flattened())?;
        let reply = self.receive()?;
        // SAFETY: the worker has replied, and any bytes are valid for these integers.
        let (steps_left, moments) = unsafe { ((*shared).steps_left, (*shared).moments) };
        // A step offers two moments at most.
        trace.moments = moments.min(2 * trace.steps_left);
        trace.steps_left = steps_left.min(trace.steps_left);
        protocol::decode_reply(reply, steps.len()).ok_or(io::ErrorKind::InvalidData.into())
    }

    fn receive(&mut self) -> io::Result<Message> {
        let mut words = Message::default().map(u64::to_ne_bytes);
        self.replies.read_exact(words.as_flattened_mut())?;
        Ok(words.map(u64::from_ne_bytes))
    }
}

impl Drop for NativeWorker {
    fn drop(&mut self) {
        // The worker may be dead already, and there is nothing else to be done with a failure.
        let _ = process::kill_process(self.pid, Signal::KILL);
        let _ =
            rustix::io::retry_on_intr(|| process::waitpid(Some(self.pid), WaitOptions::empty()));
    }
}
