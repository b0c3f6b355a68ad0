//! The compilers that phidiff can test.
//!
//! Each is a [`Backend`]. Nothing outside this crate asks which one it has.

mod backend;
mod builtin;
mod command;
mod convention;
#[cfg(feature = "cranelift")]
mod cranelift;
mod external;
mod host;
mod llvm;
mod panics;
mod signature;
mod spec;
pub mod subprocess;

pub use backend::*;
pub use command::{CommandSpec, remove_scratch};
pub use spec::*;
pub use subprocess::kill_compilers;
