//! Turns the panic of a compiler that runs in process into a crash to report.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::signature::normalise;
use crate::{CompileFailure, CompileFailureKind};

thread_local! {
    /// Present while a compiler runs on this thread: where it panicked, once it has.
    static PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `compile`, and keeps its panic off standard error. The failure's pass is the stem of the
/// source file that panicked.
pub fn catch<T>(compile: impl FnOnce() -> T) -> Result<T, CompileFailure> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let ordinary = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PLACE.with_borrow_mut(|place| match place {
                Some(place) => {
                    *place = info.location().map(ToString::to_string).unwrap_or_default()
                }
                None => ordinary(info),
            })
        }));
    });
    PLACE.set(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(compile));
    let place = PLACE.take().unwrap_or_default();
    result.map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("panic");
        // The part before `src/` depends on where the compiler was built.
        let place = place.rsplit("src/").next().unwrap_or_default();
        let file = place.rsplit('/').next().and_then(|name| name.split('.').next());
        CompileFailure {
            kind: CompileFailureKind::Crash,
            pass: file.map(str::to_owned),
            signature: normalise(message.lines().next().unwrap_or_default()),
            output: format!("panicked at {place}:\n{message}"),
        }
    })
}
