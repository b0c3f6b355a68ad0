//! The life of a native worker after the fork.
//!
//! The other threads of its parent are gone, perhaps with locks held, so it never allocates.

use std::io::{self, PipeReader, PipeWriter};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;

use rustix::mm::{self, MprotectFlags, MremapFlags};
use rustix::process::{self, Pid};

use super::protocol::{self, Message, Shared, WorkerRequest};
use super::trace::Tracer;
use super::{sandbox, signals, switch};
use crate::address_space::{CODE, EXITS, GUEST, size};
use crate::exec::harness::noise::Noise;
use crate::exec::harness::registers::Registers;
use crate::exec::harness::signals::Signals;
use crate::exec::harness::{self, Guest, Processor};
use crate::exec::{Fault, GuestMemory};
use crate::library::LIBRARY;
use crate::targets::Isa;

/// A block takes far less than the 20 ns that this allows, and the budget is generous already.
const BLOCKS_PER_TICK: u64 = 200_000;
/// What it costs to stop after one instruction.
const NANOS_PER_STEP: u32 = 4000;

/// All that a worker needs, prepared before the fork.
pub struct Inheritance<'a> {
    isa: &'static Isa,
    shared: &'a Shared,
    requests: &'a PipeReader,
    replies: PipeWriter,
    parent: Pid,
    foreign_memory: Vec<Range<usize>>,
    signal_stack: Vec<u8>,
    /// Until the worker hands it to its signal handler.
    tracer: Option<Tracer>,
}

impl<'a> Inheritance<'a> {
    pub fn gather(
        isa: &'static Isa,
        shared: &'a Shared,
        requests: &'a PipeReader,
        replies: PipeWriter,
    ) -> io::Result<Self> {
        // These tables are built on first use.
        LazyLock::force(&LIBRARY);
        Noise::default().word(0);
        let signal_stack = Vec::with_capacity(signals::STACK_SIZE);
        let mut foreign_memory = sandbox::shared_mappings()?;
        foreign_memory.retain(|range| !range.contains(&shared.code().addr()));
        Ok(Self {
            isa,
            shared,
            requests,
            replies,
            parent: process::getpid(),
            foreign_memory,
            signal_stack,
            tracer: Some(Tracer::new(isa)),
        })
    }

    pub fn serve(mut self) -> ! {
        // Neither a return nor a panic may take the child into its parent's code.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| {
            let Err(error) = self.set_up_and_serve();
            self.send([error.raw_os_error().unwrap_or(libc::EIO) as u64; 5])
        }));
        // SAFETY: ending the process at once is always sound.
        unsafe { libc::_exit(1) }
    }

    fn set_up_and_serve(&mut self) -> io::Result<std::convert::Infallible> {
        let kept = [self.requests.as_raw_fd(), self.replies.as_raw_fd()];
        // SAFETY: this is the child, which uses no other file and none of that memory.
        unsafe { sandbox::detach(self.parent, kept, &self.foreign_memory) }?;
        let memory = self.map_guest()?;
        signals::set_tracer(self.tracer.take());
        // SAFETY: the memory and the stack last until the process ends.
        unsafe { signals::install(&memory, self.signal_stack.spare_capacity_mut()) }?;
        switch::prepare();
        sandbox::forbid_system_calls()?;
        self.send([0; 5])?;
        loop {
            let request = WorkerRequest::decode(self.receive()?);
            if request.is_new_program {
                memory.resize(request.data_size)?;
            }
            self.send(self.run_harness(&memory, &request))?;
        }
    }

    /// Puts the guest's memory at its own addresses.
    fn map_guest(&self) -> io::Result<GuestMemory> {
        let memory = GuestMemory::new(GUEST.start, self.isa.target.byte_order())?;
        if memory.host_address(GUEST.start).addr() as u64 != GUEST.start {
            return Err(io::Error::from_raw_os_error(libc::EADDRINUSE));
        }
        let (exits, code) = (memory.host_address(EXITS.start), memory.host_address(CODE.start));
        let (from, moved) = (self.shared.code().cast(), MremapFlags::MAYMOVE);
        // SAFETY: both ranges are the guest's, to which nothing refers yet.
        unsafe {
            mm::mremap_fixed(from, size(&CODE), size(&CODE), moved, code.cast())?;
            mm::mprotect(exits.cast(), size(&EXITS), MprotectFlags::READ | MprotectFlags::WRITE)?;
            switch::write_exits(self.isa, std::slice::from_raw_parts_mut(exits, size(&EXITS)));
            let executable = MprotectFlags::READ | MprotectFlags::EXEC;
            mm::mprotect(exits.cast(), size(&(EXITS.start..CODE.end)), executable)?;
        }
        Ok(memory)
    }

    fn run_harness(&self, memory: &GuestMemory, request: &WorkerRequest) -> Message {
        // SAFETY: the parent has written these, and touches nothing shared until the reply.
        let (trace, data, steps, snapshots) = unsafe {
            (
                &mut *self.shared.trace(),
                &*self.shared.data(request.data_size),
                &*self.shared.steps(request.steps),
                &mut *self.shared.snapshots(request.snapshots * request.data_size),
            )
        };
        let spare_ticks = request.spare_ticks as u64;
        let mut host = Host { isa: self.isa, memory, spare_ticks };
        let guest = Guest { isa: self.isa, memory, data };
        signals::with_tracer(|tracer| tracer.trace = *trace);
        let ending = harness::run(&mut host, guest, steps, snapshots);
        *trace = signals::with_tracer(|tracer| tracer.trace);
        protocol::encode_reply(ending)
    }

    fn receive(&self) -> io::Result<Message> {
        let mut words = Message::default().map(u64::to_ne_bytes);
        io::Read::read_exact(&mut &*self.requests, words.as_flattened_mut())?;
        Ok(words.map(u64::from_ne_bytes))
    }

    fn send(&self, message: Message) -> io::Result<()> {
        io::Write::write_all(&mut &self.replies, message.map(u64::to_ne_bytes).as_flattened())
    }
}

/// The processor that the worker runs on.
struct Host<'a> {
    isa: &'a Isa,
    memory: &'a GuestMemory,
    spare_ticks: u64,
}

impl Processor for Host<'_> {
    fn start(&mut self, budget: u64, wanted: Signals) {
        signals::set_pending(wanted.pending(NANOS_PER_STEP));
        signals::with_tracer(|tracer| tracer.trace.moments = 0);
        signals::allow_ticks(self.spare_ticks + budget / BLOCKS_PER_TICK);
    }

    fn resume(&mut self, registers: &mut Registers) -> Result<(), Fault> {
        // The first trap comes after the first instruction.
        signals::with_tracer(|it| it.before(self.memory, registers.pc, |at| registers.ints[at]));
        registers.flags |= signals::trap_flag();
        // SAFETY: the process is confined, and its handlers turn any fault into a return.
        let interruption = signals::guarded(|| unsafe { switch::run(self.isa, registers) });
        match interruption {
            None => switch::unwind_exit(self.isa, self.memory, registers),
            Some((fault, pc)) => {
                registers.pc = pc;
                // An exit faults if the stack pointer is wild, which the harness will report.
                if EXITS.contains(&pc) { Ok(()) } else { Err(fault) }
            }
        }
    }

    fn take_barriers(&mut self) -> Option<u64> {
        signals::with_tracer(Tracer::take_barriers)
    }
}
