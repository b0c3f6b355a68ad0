//! A differential fuzzer for compiler back ends.

pub mod supervisor;
pub mod tester;
