//! Reads options as LLVM's command-line library does.
//!
//! An option has one dash or two, and its value follows `=` or is the next word. LLVM knows which
//! options need a value, and phidiff does not. But the only other thing that a word without a dash
//! can be is a file, and no rule here depends on one.

/// The options whose value may start with a dash.
const TAKE_FEATURES: [&str; 2] = ["mattr", "target-feature"];

/// One option, with its value joined to it.
#[derive(Clone, Copy, PartialEq)]
pub struct CompilerOption<'a> {
    pub name: &'a str,
    /// Empty if there is none.
    pub value: &'a str,
}

impl<'a> CompilerOption<'a> {
    /// `word` is one of [`join_values`].
    pub fn parse(word: &'a str) -> Self {
        let word = word.trim_start_matches('-');
        let (name, value) = match word.strip_prefix('O') {
            Some(level) => ("O", level.trim_start_matches('=')),
            None => word.split_once('=').unwrap_or((word, "")),
        };
        Self { name, value }
    }

    /// The value of a switch.
    pub fn is_on(self) -> bool {
        !matches!(self.value, "0" | "false" | "False" | "FALSE")
    }
}

/// The words, with each option joined to its value by `=`.
pub fn join_values<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let words = words.into_iter().filter(|word| !matches!(*word, "-Xclang" | "-mllvm"));
    let mut words = words.peekable();
    let next = || {
        let word = words.next()?;
        let CompilerOption { name, value } = CompilerOption::parse(word);
        let is_open = word.starts_with('-') && !word.contains('=') && value.is_empty();
        let is_value = |next: &&str| !next.starts_with(['-', '@']) || TAKE_FEATURES.contains(&name);
        let value = words.next_if(|next| is_open && !name.is_empty() && is_value(next));
        Some(value.map_or(word.to_owned(), |value| format!("{word}={value}")))
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_be_the_next_word() {
        let line = "llc -O2 in.ll --fp-contract fast -fast-isel -mattr -sse -mcpu= x -v @file";
        let joined = "llc -O2 in.ll --fp-contract=fast -fast-isel -mattr=-sse -mcpu= x -v @file";
        assert_eq!(join_values(line.split(' ')).join(" "), joined);
    }
}
