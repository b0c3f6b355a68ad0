//! Tells header lines from prose, and both from near misses.
//!
//! A header line that is taken for prose makes a case test something else, and prose that is taken
//! for a header line makes a good file an error. So only `; key:` in lower case counts whatever
//! follows it. In another letter case the value must not be prose. Anything else that is near a
//! key is an error only if its value is one that the key takes.

use strum::VariantArray;

use crate::{Triple, UnknownTarget};

const BACKENDS: [&str; 4] = ["builtin", "llvm", "cranelift", "command"];

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Key {
    Backend,
    Target,
    Flags,
    Call,
    Noise,
    Rival,
}

pub(super) enum Comment<'a> {
    /// The value runs to the end of the comment.
    Header(Key, &'a str),
    NearMiss(Key, &'a str),
    Prose,
}

/// `check_prefixes` are the words that the file's FileCheck lines start with.
pub(super) fn classify<'a>(
    comment: &'a str,
    starts_line: bool,
    check_prefixes: &[&str],
) -> Comment<'a> {
    let text = comment.trim_start_matches(';');
    let is_placed = starts_line && comment.len() == text.len() + 1;
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find([':', '=', '@']).unwrap_or(text.len()));
    let (word, value, has_colon) = match rest.strip_prefix(':') {
        Some(value) if word.split_whitespace().count() <= 2 => (word.trim_end(), value, true),
        _ => {
            let end = text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len());
            let value = text[end..].trim_start();
            (&text[..end], value.strip_prefix('=').unwrap_or(value), false)
        }
    };
    if check_prefixes.contains(&word) {
        return Comment::Prose;
    }
    let (lower, value) = (word.to_ascii_lowercase(), value.trim_start());
    for &key in Key::VARIANTS {
        let is_key = lower == <&str>::from(key);
        if is_key && is_placed && has_colon && (word == lower || key.may_take(value.trim_end())) {
            return Comment::Header(key, value);
        }
        if (is_key || has_colon && key.is_near(&lower)) && key.takes(value.trim_end()) {
            return Comment::NearMiss(key, value.trim_end());
        }
    }
    Comment::Prose
}

impl Key {
    fn is_near(self, word: &str) -> bool {
        let name = <&str>::from(self);
        let other_names: &[_] = match self {
            Self::Target => &["arch", "march", "mtriple", "triple"],
            Self::Flags => &["llc flags", "llc-flags"],
            Self::Backend | Self::Call | Self::Noise | Self::Rival => &[],
        };
        other_names.contains(&word)
            || word.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(word, name) == 1
    }

    /// Whether the value is of the kind that this key takes.
    fn takes(self, value: &str) -> bool {
        match self {
            Self::Backend => BACKENDS.iter().any(|name| name.eq_ignore_ascii_case(value)),
            Self::Target => {
                !value.contains(char::is_whitespace)
                    && !matches!(value.parse::<Triple>(), Err(UnknownTarget::Architecture(_)))
            }
            Self::Flags => {
                let is_option = |word: &str| {
                    word.starts_with('-')
                        && word.trim_start_matches('-').starts_with(char::is_alphabetic)
                };
                !value.is_empty() && value.split_whitespace().all(is_option)
            }
            Self::Call => {
                let call = value.split("==").next().unwrap_or(value).trim_end();
                let name = call.split_once('(').map(|(name, _)| name.trim_end());
                name.is_some_and(|name| name.starts_with('@') && !name.contains(' '))
                    && call.ends_with(')')
            }
            Self::Noise => value.parse::<u64>().is_ok(),
            Self::Rival => value.starts_with('@') && value.contains('='),
        }
    }

    /// Whether the value is meant for this key, though it may be wrong.
    fn may_take(self, value: &str) -> bool {
        let mut words = value.split_whitespace();
        let Some(first) = words.next() else { return false };
        words.next().is_none()
            || self.takes(first)
            || matches!(self, Self::Call | Self::Rival) && first.contains(['@', '('])
    }
}
