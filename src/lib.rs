//! A differential fuzzer for compiler back ends.
