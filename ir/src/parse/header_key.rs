//! Tells header lines from prose, and both from near misses.
//!
//! A header line that is taken for prose makes a case test something else, and prose that is taken
//! for a header line makes a good file an error. So `; key:` in lower case counts unless a
//! sentence follows it. In another letter case the value must look meant for the key. Anything else
//! that is near a key is an error only if its value is one that the key takes.

use strum::VariantArray;

use super::types::is_type_word;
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
    /// With the value as the key would take it.
    NearMiss(Key, String),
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
        let is_meant = || if word == lower { !key.is_sentence(value) } else { key.may_take(value) };
        if is_key && is_placed && has_colon && is_meant() {
            return Comment::Header(key, value);
        }
        if (is_key || has_colon && key.is_near(&lower))
            && let Some(meant) = key.corrected(value.trim_end())
        {
            return Comment::NearMiss(key, meant);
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
                let words: Vec<_> = value.split_whitespace().collect();
                let is_value_of = |option: &str| is_option(option) && !option.contains('=');
                words.first().is_some_and(|first| is_option(first))
                    && words.windows(2).all(|pair| is_option(pair[1]) || is_value_of(pair[0]))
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

    /// The value, if the key takes it or a plain correction of it.
    fn corrected(self, value: &str) -> Option<String> {
        if self.takes(value) {
            return Some(value.to_owned());
        }
        call_with_result(value).filter(|_| self == Self::Call)
    }

    /// Whether the value starts as prose does, and not as any value of this key.
    fn is_sentence(self, value: &str) -> bool {
        let is_word = |word: &&str| {
            let word = word.trim_end_matches([',', '.', ';', ':', '!', '?']);
            word.starts_with(char::is_alphabetic)
                && word.chars().all(|c| c.is_alphabetic() || c == '\'')
        };
        let words: Vec<_> = value.split_whitespace().collect();
        words.iter().copied().filter(is_word).count() >= 3
            && words[..2].iter().all(|word| is_word(word) && !self.takes(word))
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

/// Makes `@f(i32 1) == 2` of `i64 f(i32 1) = 2`. Only the result tells such a line from an
/// instruction that was commented out.
fn call_with_result(text: &str) -> Option<String> {
    let (call, result) = text.split_once("->").or_else(|| text.split_once('='))?;
    let (head, arguments) = call.trim_end().strip_suffix(')')?.split_once('(')?;
    let result = result.split(';').next()?.trim_start_matches(['=', '>']).trim();
    let mut head = head.split_whitespace();
    let name = head.next_back()?.trim_start_matches('@');
    let is_constant = |text: &str| {
        text.ends_with(['>', '}', ']', ')']) || (1..=2).contains(&text.split_whitespace().count())
    };
    let is_type = |word: &str| word.starts_with(['<', '{', '[']) || is_type_word(word);
    (head.next().is_none_or(is_type) && is_constant(result))
        .then(|| format!("@{name}({arguments}) == {result}"))
}
