//! Ends the process when a compiler or an emulator inside it runs out of time or memory.
//!
//! A thread cannot be killed, so the whole process goes, and its parent decides what that means.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use phidiff_backends::subprocess::own_resident_bytes;
use rustix::time::{ClockId, clock_gettime};

/// The exit status of a process that the watchdog ended.
pub const GAVE_UP: i32 = 86;

const TICK: Duration = Duration::from_millis(40);
/// Time is charged while the process computes, so that a busy machine makes no hang. A process
/// that only waits is charged this many times more slowly, so that a deadlock still ends.
const IDLE_DISCOUNT: u32 = 100;
/// Resident memory allowed for each watched thread, and once more for the rest of the process.
const BYTES_PER_THREAD: u64 = 2 << 30;

const UNWATCHED: i64 = i64::MAX;

/// The microseconds that each thread has left.
static ALLOWANCES: Mutex<Vec<Arc<AtomicI64>>> = Mutex::new(Vec::new());

thread_local! {
    static ALLOWANCE: Arc<AtomicI64> = {
        let allowance = Arc::new(AtomicI64::new(UNWATCHED));
        ALLOWANCES.lock().unwrap_or_else(PoisonError::into_inner).push(allowance.clone());
        allowance
    };
}

/// Limits the calling thread until it is dropped. An inner watch suspends an outer one.
pub struct TimeLimit {
    outer: i64,
}

pub fn limit(limit: Duration) -> TimeLimit {
    TimeLimit { outer: ALLOWANCE.with(|left| left.swap(limit.as_micros() as i64, Relaxed)) }
}

impl Drop for TimeLimit {
    fn drop(&mut self) {
        ALLOWANCE.with(|left| left.store(self.outer, Relaxed));
    }
}

/// Starts enforcing the watches of this process.
pub fn start() {
    std::thread::spawn(|| {
        let mut computed = cpu_time();
        loop {
            std::thread::sleep(TICK);
            let before = std::mem::replace(&mut computed, cpu_time());
            if is_exhausted((computed - before).clamp(TICK / IDLE_DISCOUNT, TICK)) {
                signal_hook::low_level::exit(GAVE_UP);
            }
        }
    });
}

fn is_exhausted(charge: Duration) -> bool {
    let allowances = ALLOWANCES.lock().unwrap_or_else(PoisonError::into_inner);
    let spend = |left: i64| (left != UNWATCHED).then(|| left - charge.as_micros() as i64);
    let least =
        allowances.iter().filter_map(|left| left.fetch_update(Relaxed, Relaxed, spend).ok());
    let memory_limit = BYTES_PER_THREAD * (allowances.len() as u64 + 1);
    least.min().is_some_and(|left| left < 0 || own_resident_bytes() > memory_limit)
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}
