//! Any text gets an error, or gives a program that verifies and prints back to itself.
#![no_main]

use phidiff::ir::{parse, verify};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(parsed) = parse(&String::from_utf8_lossy(bytes)) else { return };
    verify(&parsed.case.module).unwrap();
    let printed = parsed.case.to_string();
    assert_eq!(parse(&printed).unwrap().case.to_string(), printed);
});
