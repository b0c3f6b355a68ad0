//! Decides what is tested, from the options, a file's header and `phidiff.toml`, and opens it.

pub mod processor;
pub mod selection;
pub mod session;
pub mod settings;
