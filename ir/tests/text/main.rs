//! The parser, the printer and the verifier, through text.

mod editing;
mod headers;
mod refusals;
mod robustness;
mod spellings;

use phidiff_ir::{Diagnostic, Parsed, parse};

/// Nearly every construct, as the printer writes it.
const TOUR: &str = include_str!("tour.ll");

#[track_caller]
fn read(text: &str) -> Parsed {
    let parsed = parse(text).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!((&parsed.skipped, &parsed.skipped_globals), (&vec![], &vec![]));
    parsed
}

/// Why the file, or else its first skipped function, was refused.
#[track_caller]
fn refusal(text: &str) -> Diagnostic {
    match parse(text) {
        Ok(parsed) => parsed.skipped.first().expect("something is refused").diagnostic.clone(),
        Err(error) => error,
    }
}

#[test]
fn printing_what_was_parsed_gives_the_same_text() {
    assert_eq!(read(TOUR).case.to_string(), TOUR);
}

#[test]
fn pruning_keeps_only_what_the_calls_reach() {
    let text = "; call: @f(ptr @passed)
        @idle = global i8 0
        @passed = global ptr @held
        @held = global i8 1
        declare void @unused()
        define void @f(ptr %p) { call void @g() ret void }
        define void @g() { ret void }";
    let pruned = read(text).case.pruned(&[]);
    let names: Vec<_> = pruned.module.symbols().map(|symbol| pruned.module.name(symbol)).collect();
    assert_eq!(names, ["passed", "held", "f", "g"]);
    assert!(pruned.to_string().contains("@passed = global ptr @held"));
    assert!(pruned.to_string().starts_with("; call: @f(ptr @passed)"));
}
