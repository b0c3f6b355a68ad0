//! The compilers that phidiff can test.
//!
//! Each is a [`Backend`]. Nothing outside this crate asks which one it has.

mod backend;
mod spec;

pub use backend::*;
pub use spec::*;
