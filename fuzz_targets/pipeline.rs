//! The whole loop, on the built-in compiler. `PHIDIFF_PLANT` names faults to plant in it.
#![no_main]

use std::sync::LazyLock;

use phidiff::backends::{BackendKind, BackendOptions, BackendSpec};
use phidiff::tester::Tester;

static TESTER: LazyLock<Tester> = LazyLock::new(|| {
    let names = std::env::var("PHIDIFF_PLANT").unwrap_or_default();
    let plant = names.split_terminator(',').map(str::to_owned).collect();
    let backend = BackendOptions { plant, ..Default::default() }.select(BackendKind::Builtin);
    Tester::open(&BackendSpec { backend, ..BackendSpec::default() }).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (case, failures) = TESTER.test_bytes(bytes, &TESTER.backend().default_configs()).unwrap();
    assert!(failures.is_empty(), "{failures:#?}\n{case}");
});
