//! Fits the command into a limit on its address space, which clusters set with `ulimit -v`.
//!
//! Most of what phidiff reserves is never touched, but the limit counts it all.

use rustix::process::{Resource, getrlimit};

/// The program itself, its heap and its other threads.
const SHARED_BYTES: u64 = 384 << 20;
/// A job's stack, its C heap and its executor, of which the guest's address space is 256 MiB.
const BYTES_PER_JOB: u64 = 448 << 20;

fn limit() -> Option<u64> {
    getrlimit(Resource::As).current
}

/// How many jobs fit, if there is a limit. One is always tried.
pub fn most_jobs() -> Option<usize> {
    limit().map(|bytes| (bytes.saturating_sub(SHARED_BYTES) / BYTES_PER_JOB).max(1) as usize)
}

/// The environment that a worker needs. Its allocator would reserve a GiB before `main` starts.
pub fn worker_environment() -> Option<(&'static str, &'static str)> {
    limit().map(|_| ("MIMALLOC_ARENA_RESERVE", "32MiB"))
}
