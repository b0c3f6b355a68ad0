//! The built-in compiler's register allocation, judged by its independent checker.
#![no_main]

use libfuzzer_sys::arbitrary::Unstructured;
use phidiff::compiler::{Options, audit};
use phidiff::generator::{Settings, generate};
use phidiff::ir::{Feature, Target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let settings = Settings { target: Target::X86_32, features: Feature::PNACL, llvm: None };
    let case = generate(&mut Unstructured::new(bytes), &settings);
    for flags in Options::PIPELINES {
        let violations = audit(&case.module, &flags.parse().unwrap()).unwrap();
        assert!(violations.is_empty(), "{flags}: {violations:?}\n{case}");
    }
});
