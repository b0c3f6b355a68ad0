//! The ordering of parallel moves, judged by simulating them.
#![no_main]

use libfuzzer_sys::arbitrary::Unstructured;
use phidiff::compiler::{FaultSet, check_arbitrary_moves};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_arbitrary_moves(&mut Unstructured::new(bytes), FaultSet::empty()).unwrap();
});
