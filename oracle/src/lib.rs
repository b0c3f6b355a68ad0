//! phidiff's reference interpreter, loader, executors and comparison.

mod address_space;
mod code;
mod exec;
mod interpreter;
mod reference;
mod targets;
mod verdict;

pub use address_space::{GLOBAL_ADDRESSES, MAX_ALLOCA_BYTES, MAX_CALL_DEPTH};
pub use code::*;
pub use exec::*;
pub use interpreter::*;
pub use reference::*;
pub use targets::{harness_can_call, harness_can_pass};
pub use verdict::*;
