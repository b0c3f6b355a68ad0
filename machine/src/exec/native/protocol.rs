//! What the campaign and a native worker share and say to each other.

use std::io;
use std::ptr::{self, slice_from_raw_parts_mut};

use rustix::mm::{self, MapFlags, ProtFlags};

use super::trace::Trace;
use crate::address_space::{CODE, size};
use crate::exec::harness::step::{FailedStep, Found, HarnessStep};
use crate::exec::memory::Mapping;
use crate::exec::{Cause, Fault};

pub const MAX_STEPS: usize = 1 << 22;

/// Enough for all but the largest programs.
const LEAST_ROOM: usize = 2 << 20;

/// Memory that both processes see: the code, equal room for data, steps and snapshots, and a trace.
pub struct Shared {
    mapping: Mapping,
    room: usize,
}

impl Shared {
    /// Has at least `room` bytes for each of the three.
    pub fn new(room: usize) -> io::Result<Self> {
        let room = room.next_power_of_two().max(LEAST_ROOM);
        let (access, flags) =
            (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::NORESERVE);
        let total = size(&CODE) + 3 * room + size_of::<Trace>();
        // SAFETY: the new mapping replaces nothing and is ours alone.
        let mapping = unsafe {
            Mapping::adopt(mm::mmap_anonymous(ptr::null_mut(), total, access, flags)?, total)?
        };
        Ok(Self { mapping, room })
    }

    pub fn room(&self) -> usize {
        self.room
    }

    /// The start of the mapping, which the worker moves to the guest's code addresses.
    pub fn code(&self) -> *mut u8 {
        self.mapping.at(0)
    }

    pub fn data(&self, size: usize) -> *mut [u8] {
        self.slice(0, size)
    }

    pub fn steps(&self, count: usize) -> *mut [HarnessStep] {
        self.slice(1, count)
    }

    pub fn snapshots(&self, size: usize) -> *mut [u8] {
        self.slice(2, size)
    }

    pub fn trace(&self) -> *mut Trace {
        self.slice::<Trace>(3, 1).cast()
    }

    fn slice<T>(&self, region: usize, count: usize) -> *mut [T] {
        assert!(count * size_of::<T>() <= self.room);
        slice_from_raw_parts_mut(self.mapping.at(size(&CODE) + region * self.room).cast(), count)
    }
}

/// What goes through a pipe. A worker's first holds 0 if it is ready, and else an error number.
pub type Message = [u64; 5];

/// Asks for the steps in shared memory to be run.
pub struct WorkerRequest {
    pub data_size: usize,
    pub steps: usize,
    pub snapshots: usize,
    pub is_new_program: bool,
    /// How many ticks of the timer each call may last beyond its budget.
    pub spare_ticks: usize,
}

impl WorkerRequest {
    pub fn encode(&self) -> Message {
        let Self { data_size, steps, snapshots, is_new_program, spare_ticks } = *self;
        [data_size, steps, snapshots, is_new_program.into(), spare_ticks].map(|word| word as u64)
    }

    pub fn decode(message: Message) -> Self {
        let [data_size, steps, snapshots, is_new_program, spare_ticks] =
            message.map(|word| word as usize);
        Self { data_size, steps, snapshots, is_new_program: is_new_program != 0, spare_ticks }
    }
}

const PASSED: u64 = 0;
const WRONG_VALUE: u64 = 1;
const FAULTED: u64 = 2;

pub fn encode_reply(ending: Result<(), FailedStep>) -> Message {
    match ending {
        Ok(()) => [PASSED; 5],
        Err(FailedStep { step, pc, found: Found::Value(value) }) => {
            [WRONG_VALUE, step as u64, pc, value, 0]
        }
        Err(FailedStep { step, pc, found: Found::Fault(fault) }) => {
            [FAULTED, step as u64, pc, fault.page, fault.cause as u64]
        }
    }
}

/// `None` if the message is no reply to so many steps.
pub fn decode_reply(
    [tag, step, pc, detail, cause]: Message,
    steps: usize,
) -> Option<Option<FailedStep>> {
    let found = match tag {
        PASSED => return Some(None),
        WRONG_VALUE => Found::Value(detail),
        FAULTED => Found::Fault(Fault { cause: Cause::from_repr(cause)?, page: detail }),
        _ => return None,
    };
    ((step as usize) < steps).then_some(Some(FailedStep { step: step as usize, pc, found }))
}
