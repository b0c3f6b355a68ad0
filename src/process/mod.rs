//! The processes that a command runs in, and how they are limited, stopped and restarted.

pub mod address_limit;
pub mod cancel;
pub mod supervisor;
pub mod watchdog;
mod worker;

pub use worker::{Worker, WorkerArgs};

/// Still names this very program after a rebuild has replaced its file.
pub const THIS_PROGRAM: &str = "/proc/self/exe";
