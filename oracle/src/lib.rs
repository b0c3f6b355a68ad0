//! phidiff's reference interpreter, loader, executors and comparison.

mod address_space;
mod code;
mod exec;
mod inputs;
mod interpreter;
mod library;
mod loader;
mod reference;
mod targets;
mod verdict;

pub use address_space::MAX_CALL_DEPTH;
pub use code::*;
pub use exec::*;
pub use inputs::*;
pub use interpreter::*;
pub use library::is_library_function;
pub use loader::LoadError;
pub use reference::*;
pub use targets::{FixupError, harness_can_call, harness_can_pass};
pub use verdict::*;
