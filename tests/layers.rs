//! No module of `src/` uses one above it, so there is no cycle among them either.

use std::path::Path;

use walkdir::WalkDir;

/// From the lowest to the highest, as `docs/architecture.md` lists them.
const LAYERS: [&str; 13] = [
    "console", "process", "tester", "reduce", "triage", "store", "input", "setup", "campaign",
    "check", "gate", "report", "cli",
];

/// The words and punctuation of a file, without its comment lines.
fn tokens(source: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    for mut rest in source.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
        while let Some(first) = rest.chars().next() {
            let length = match first {
                _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
                _ if rest.starts_with("::") => 2,
                _ => first.len_utf8(),
            };
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
    }
    tokens
}

/// What the path that starts here names in the crate's root, from a module `depth` levels below it.
fn names_in_root<'a>(path: &[&'a str], depth: usize) -> Vec<&'a str> {
    match path {
        ["crate", "::", rest @ ..] => names_in_root(rest, 0),
        ["super", "::", rest @ ..] => names_in_root(rest, depth.saturating_sub(1)),
        ["self", "::", rest @ ..] => names_in_root(rest, depth),
        // Another name for the root would hide the paths that start with it.
        ["crate", "as", ..] => vec!["crate"],
        ["super", "as", ..] if depth == 1 => vec!["crate"],
        ["{", rest @ ..] => {
            let (mut names, mut open) = (names_in_root(rest, depth), 1);
            for (at, token) in rest.iter().enumerate() {
                match *token {
                    "{" => open += 1,
                    "}" if open == 1 => break,
                    "}" => open -= 1,
                    "," if open == 1 => names.extend(names_in_root(&rest[at + 1..], depth)),
                    _ => {}
                }
            }
            names
        }
        [name, ..] if depth == 0 && *name != "}" => vec![name],
        _ => Vec::new(),
    }
}

/// What is wrong with the file at this path below `src/`.
fn violations(path: &str, source: &str) -> Vec<String> {
    let modules: Vec<_> =
        path.trim_end_matches(".rs").split('/').filter(|name| *name != "mod").collect();
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let Some(own) = rank(modules[0]) else { return vec![format!("{path} is in no layer")] };
    let tokens = tokens(source);
    let mut names = Vec::new();
    let mut depth = modules.len();
    for (at, token) in tokens.iter().enumerate() {
        // Tests stand at the end of their file, one level further down.
        if tokens[at..].starts_with(&["mod", "tests", "{"]) {
            depth += 1;
        } else if matches!(*token, "crate" | "super") && tokens[..at].last() != Some(&"::") {
            names.extend(names_in_root(&tokens[at..], depth));
        }
    }
    let violation = |name| match rank(name) {
        None => Some(format!("{path} uses `{name}`, which is no layer")),
        Some(used) => (used > own).then(|| format!("{path} uses `{name}`, which is above it")),
    };
    names.into_iter().filter_map(violation).collect()
}

#[test]
fn no_module_uses_one_above_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for entry in WalkDir::new(&src).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&src).unwrap().to_str().unwrap();
        if path.ends_with(".rs") && !matches!(path, "lib.rs" | "main.rs") {
            found.extend(violations(path, &std::fs::read_to_string(entry.path()).unwrap()));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
    for layer in LAYERS {
        assert!(src.join(layer).is_dir(), "the layer `{layer}` does not exist");
    }
}

#[test]
fn every_spelling_of_an_upward_path_is_seen() {
    for (path, source) in [
        ("store/mod.rs", "use crate::report::count;"),
        ("store/mod.rs", "use crate::{tester::{Kind, Tester}, report};"),
        ("store/mod.rs", "use crate::{\n    console,\n    report::{a, b},\n};"),
        ("store/mod.rs", "fn f() { crate::report::note(); }"),
        ("store/mod.rs", "#[serde(with = \"crate::report::path\")]"),
        ("store/mod.rs", "use super::report;"),
        ("store/files.rs", "use super::super::report::count;"),
        ("store/files.rs", "use super::{Store, super::{console, report}};"),
        ("store/record/tally.rs", "fn f() { super::super::super::report::note(); }"),
        ("store/mod.rs", "mod tests { use super::super::report; }"),
    ] {
        let expected = [format!("{path} uses `report`, which is above it")];
        assert_eq!(violations(path, source), expected, "{source}");
    }
}

#[test]
fn paths_that_stay_within_or_go_down_are_allowed() {
    let source = "use super::{Store, report};\nuse crate::{store, tester::{cli, Kind}};\n\
        pub(crate) fn f() {}\n// crate::report\nmod tests { use super::super::*; }";
    assert_eq!(violations("store/files.rs", source), [""; 0]);
}

#[test]
fn what_is_in_no_layer_is_refused() {
    assert_eq!(violations("misc.rs", ""), ["misc.rs is in no layer"]);
    for source in ["use crate::misc::f;", "crate::main_with()", "use crate::*;", "use crate as c;"]
    {
        assert_eq!(violations("store/mod.rs", source).len(), 1, "{source}");
    }
}
