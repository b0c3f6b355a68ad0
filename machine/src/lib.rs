//! Runs compiled code and compares it with the interpreter: calling conventions, the loader, the
//! run-time library and the executors.

mod address_space;
mod code;
mod exec;
mod library;
mod loader;
mod targets;
mod verdict;

pub use code::*;
pub use exec::*;
pub use loader::LoadError;
pub use targets::{DefinedBits, FixupError, c_can_call};
pub use verdict::*;
