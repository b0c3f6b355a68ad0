//! The compilers that phidiff can test.
//!
//! Each is a [`Backend`]. Nothing outside this crate asks which one it has.

mod backend;
mod builtin;
mod command;
mod convention;
#[cfg(feature = "cranelift")]
mod cranelift;
mod host;
mod llvm;
mod outside;
mod panics;
mod signature;
mod spec;

pub use backend::*;
pub use command::{CommandSpec, remove_scratch};
pub use outside::process::kill_compilers;
pub use spec::*;
