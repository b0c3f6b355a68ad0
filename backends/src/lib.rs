//! The compilers that phidiff can test.
//!
//! Each is a [`Backend`]. Nothing outside this crate asks which one it has.
//!
//! A back end is a module and a row in `registry.rs`. The module has a type for its settings, which
//! implements `Adapter` and opens the [`Backend`].

mod adapter;
mod backend;
mod builtin;
mod command;
mod convention;
#[cfg(feature = "cranelift")]
mod cranelift;
mod cranelift_settings;
mod external;
mod host;
mod llvm;
mod panics;
mod registry;
mod signature;
mod spec;
pub mod subprocess;

pub use adapter::Profile;
pub use backend::*;
pub use command::{CommandSpec, remove_scratch};
pub use registry::{BackendKind, BackendOptions, BackendSettings};
pub use spec::BackendSpec;
pub use subprocess::kill_compilers;
