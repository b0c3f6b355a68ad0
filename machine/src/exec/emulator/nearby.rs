//! Steers unicorn's buffer for translated code to within 2 GiB of unicorn itself.
//!
//! Translated code calls a helper at every load and store. From further away each such call needs
//! an entry in a constant pool, whose upkeep is quadratic and takes an eighth of all the time.
//! unicorn leaves the buffer's address to the kernel, which takes the highest gap that fits.

use rustix::mm::{self, MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

use crate::exec::memory::Mapping;

/// How far above unicorn's code the buffer may end.
const REACH: usize = 3 << 29;
/// Half of the address space.
const LARGEST_GAP: usize = 1 << 46;

/// Runs `map` while every gap of `size` bytes beyond the reach is taken. The reservations use no
/// memory, and if the system refuses them only speed is lost.
pub fn with_far_gaps_filled<T>(size: usize, map: impl FnOnce() -> T) -> T {
    // Under a limit they would leave no address space for `map`, or for any other thread.
    if is_address_space_limited() {
        return map();
    }
    let reach = (unicorn_engine::uc_version as *const ()).addr() + REACH;
    let mut reservations = Vec::new();
    let mut gap = LARGEST_GAP;
    while gap >= size {
        match reserve(gap).filter(|mapping| mapping.at(0).addr() >= reach) {
            Some(mapping) => reservations.push(mapping),
            None => gap /= 2,
        }
    }
    map()
}

pub fn is_address_space_limited() -> bool {
    getrlimit(Resource::As).current.is_some()
}

fn reserve(size: usize) -> Option<Mapping> {
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
    // SAFETY: without `FIXED`, the new mapping replaces nothing and is ours alone.
    unsafe {
        let start = mm::mmap_anonymous(std::ptr::null_mut(), size, ProtFlags::empty(), flags);
        Mapping::adopt(start.ok()?, size).ok()
    }
}
