//! Gives up all tests of this process, once its command must end.
//!
//! A compiler that is killed for this looks like one that failed. So no result counts that arrives
//! after the cancellation.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use phidiff_backends::BackendError;

static CANCELLED: AtomicBool = AtomicBool::new(false);
static RUNNING_TESTS: AtomicUsize = AtomicUsize::new(0);

pub fn cancel() {
    CANCELLED.store(true, SeqCst);
}

pub fn is_cancelled() -> bool {
    CANCELLED.load(SeqCst)
}

pub fn is_any_test_running() -> bool {
    RUNNING_TESTS.load(SeqCst) > 0
}

/// Fails once tests are cancelled.
pub fn check() -> Result<(), BackendError> {
    if is_cancelled() { Err(BackendError("stopped before the test ended".into())) } else { Ok(()) }
}

/// The result of `test`, if it ended before any cancellation.
pub fn guard<T>(test: impl FnOnce() -> Result<T, BackendError>) -> Result<T, BackendError> {
    check()?;
    RUNNING_TESTS.fetch_add(1, SeqCst);
    let result = test();
    RUNNING_TESTS.fetch_sub(1, SeqCst);
    check().and(result)
}
