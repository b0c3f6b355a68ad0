//! Text as tokens.

use std::borrow::Cow;

use logos::{Lexer, Logos};

use super::{Diagnostic, Span, diagnostic::Reporter};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0B\x0C\u{FEFF}]+")]
#[logos(subpattern name = r"[-a-zA-Z$._0-9]+")]
#[logos(subpattern string = r#""[^"]*""#)]
pub(super) enum Kind {
    #[token(";", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    #[regex("[a-zA-Z_][a-zA-Z_0-9]*")]
    Word,
    #[regex("((?&name)|(?&string)):")]
    Label,
    #[regex("%((?&name)|(?&string))")]
    Local,
    #[regex("@((?&name)|(?&string))")]
    Global,
    /// A comdat, or an entry of a module summary.
    #[regex(r"[$^]((?&name)|(?&string))")]
    Aside,
    #[regex(r"![-a-zA-Z$._0-9\\]*")]
    Metadata,
    #[regex("#[0-9]+")]
    AttributeGroup,
    #[regex("#dbg_[a-z_]+")]
    DebugRecord,
    #[regex("[-+]?[0-9]+")]
    Integer,
    #[regex(r"[-+]?[0-9]+(\.[0-9]*([eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)")]
    #[regex("[-+](inf|nan)")]
    Float,
    #[regex("[-us]?0x[KLMHR]?[0-9a-fA-F]+", priority = 10)]
    Hex,
    #[regex("(?&string)")]
    String,
    #[regex("c(?&string)")]
    Bytes,
    #[regex(r"[=,*()\[\]{}<>|+:]|==|\.\.\.")]
    Punctuation,
    /// What follows the last token of an item.
    End,
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(['\n', '\r']).unwrap_or(rest.len()));
}

fn block_comment(lexer: &mut Lexer<Kind>) -> bool {
    lexer.remainder().find("*/").map(|length| lexer.bump(length + 2)).is_some()
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn span(self) -> Span {
        self.start as usize..self.end as usize
    }
}

/// Appends the tokens of `text[span]`, and returns where its comments are.
pub(super) fn lex(
    text: &str,
    span: Span,
    reporter: &Reporter,
    tokens: &mut Vec<Token>,
) -> Result<Vec<Span>, Diagnostic> {
    let mut comments = Vec::new();
    for (kind, found) in Kind::lexer(&text[span.clone()]).spanned() {
        let (start, end) = (span.start + found.start, span.start + found.end);
        match kind {
            Ok(Kind::Comment) => comments.push(start..end),
            Ok(kind) => tokens.push(Token { kind, start: start as u32, end: end as u32 }),
            Err(()) => return Err(stray_character(text, start, reporter)),
        }
    }
    Ok(comments)
}

pub(super) fn stray_character(text: &str, at: usize, reporter: &Reporter) -> Diagnostic {
    let character = text[at..].chars().next().unwrap_or_default();
    let code = format!("U+{:04X}", u32::from(character));
    let message = match character {
        _ if text.starts_with("BC\u{FFFD}") => {
            "this is LLVM bitcode: turn it into text with llvm-dis".to_owned()
        }
        '\u{A0}' | '\u{2007}' | '\u{202F}' => format!(
            "a no-break space ({code}), as web pages have them: replace each with a plain space"
        ),
        '\0' | '\u{FFFD}' => "this is not UTF-8 text; UTF-16 must be converted first".to_owned(),
        '"' => "this string has no end".to_owned(),
        '/' if text[at..].starts_with("/*") => "this comment has no end".to_owned(),
        _ if character.is_ascii_graphic() => format!("unexpected `{character}`"),
        _ => format!("unexpected character `{}` ({code})", character.escape_debug()),
    };
    reporter.invalid(at..at + character.len_utf8(), message)
}

/// The bytes that the inside of a quoted string stands for.
pub(super) fn unescape(quoted: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut rest = quoted.as_bytes();
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let (byte, length) = match rest {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((first, 1), |(h, l)| ((h * 16 + l) as u8, 3))
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

/// A name or string without its sigil, colon and quotes.
pub(super) fn name(spelling: &str) -> Cow<'_, str> {
    let bare = spelling.trim_start_matches(['%', '@']).trim_end_matches(':');
    match bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) if quoted.contains('\\') => {
            String::from_utf8_lossy(&unescape(quoted)).into_owned().into()
        }
        quoted => quoted.unwrap_or(bare).into(),
    }
}
