//! How long a thread's children have computed or slept without writing anything.

use std::cell::Cell;
use std::time::Duration;

/// Waits for a processor do not count, so a busy machine makes no silence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silence {
    /// The longest that a message, or the child's own end, put a stop to.
    pub longest_broken: Duration,
    /// The sum of those in which a child was stopped.
    pub unbroken: Duration,
}

thread_local! {
    static SO_FAR: Cell<Silence> = Cell::default();
}

impl Silence {
    /// The result of `work`, and the silence of the children that it ran on this thread.
    pub fn during<T>(work: impl FnOnce() -> T) -> (T, Self) {
        SO_FAR.take();
        (work(), SO_FAR.take())
    }

    pub(super) fn add_broken(length: Duration) {
        let so_far = SO_FAR.get();
        SO_FAR.set(Self { longest_broken: so_far.longest_broken.max(length), ..so_far });
    }

    pub(super) fn add_unbroken(length: Duration) {
        let so_far = SO_FAR.get();
        SO_FAR.set(Self { unbroken: so_far.unbroken + length, ..so_far });
    }
}
