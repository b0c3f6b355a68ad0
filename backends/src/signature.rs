//! Makes a compiler's message the same for all cases of one bug.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const MAX_LENGTH: usize = 160;

static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"\(?[Ii]n function.*|[%@$](?:"[^"]*"|[\w.$-]+)|(?:^|\s)\.?/\S+|0x[0-9a-fA-F]+|\d+"#;
    Regex::new(pattern).expect("valid")
});

/// Drops names, paths and numbers.
pub fn normalise(message: &str) -> String {
    let plain = INCIDENTAL.replace_all(message, |found: &Captures| {
        if found[0].starts_with(|c: char| c.is_ascii_digit()) { "N" } else { "" }
    });
    plain.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_LENGTH).collect()
}
