//! Files as editors save them, as accidents leave them, and past the limits.

use phidiff_ir::{MAX_FILE_BYTES, parse, verify};
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use crate::{TOUR, read, refusal};

#[test]
fn line_ends_tabs_marks_and_comments_change_nothing() {
    for variant in [
        TOUR.replace('\n', "\r\n"),
        TOUR.replace(' ', "\t").replace("a\tname", "a name"),
        format!("\u{feff}{TOUR}"),
        TOUR.replace("{\n", "{ ; größer\u{a0}\u{fffd} \"\n"),
        TOUR.trim_end().to_owned(),
    ] {
        assert_eq!(read(&variant).case.to_string(), TOUR);
    }
}

#[test]
fn a_no_break_space_is_named() {
    let error = refusal("\ndefine\u{a0}void @f() { ret void }");
    assert!(error.message.contains("no-break space (U+00A0)") && error.line == 2);
}

#[test]
fn a_file_cut_inside_a_function_is_an_error() {
    let cut = &TOUR[..TOUR.find("%loop ]").unwrap()];
    assert!(parse(cut).unwrap_err().message.contains("never closed"));
}

#[test]
fn limits_are_stated() {
    let using = |ty: &str| format!("define void @f() {{ %p = alloca {ty} ret void }}");
    let doubling: String =
        (0..20).map(|n| format!("%t{n} = type {{ %t{0}, %t{0} }}\n", n + 1)).collect();
    for (text, message) in [
        (" ".repeat(MAX_FILE_BYTES + 1), "32 MiB"),
        (using(&"[1 x ".repeat(100_000)), "64 deep"),
        (using(&format!("i8{}", "*".repeat(100_000))), "nested"),
        (format!("%t = type {{ %t }}\n{}", using("%t")), "64 deep"),
        (format!("{doubling}%t20 = type i8\n{}", using("%t0")), "tokens"),
    ] {
        let error = refusal(&text);
        assert!(error.message.contains(message), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_left_of_a_garbled_file_is_valid(edits in vec(any::<(Index, Index, bool)>(), 1..4)) {
        let mut words: Vec<_> = TOUR.split_inclusive([' ', '\n', '(', ')', ',']).collect();
        for (to, from, removes) in edits {
            let place = to.index(words.len());
            words[place] = if removes { "" } else { *from.get(&words) };
        }
        if let Ok(parsed) = parse(&words.concat()) {
            prop_assert_eq!(verify(&parsed.case.module), Ok(()));
            let printed = parsed.case.to_string();
            prop_assert_eq!(read(&printed).case.to_string(), printed);
        }
    }
}
