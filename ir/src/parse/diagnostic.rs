//! What is wrong with a piece of text, and where.

/// A range of bytes in the text.
pub type Span = std::ops::Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// LLVM would refuse it too.
    Invalid,
    /// It may be good LLVM, but lies outside phidiff's subset or past one of its limits.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Diagnostic {
    pub problem: Problem,
    pub message: String,
    pub span: Span,
    /// The line of the span's start, counted from 1.
    pub line: usize,
}

/// Makes the diagnostics of one text.
pub(super) struct Reporter {
    newlines: Vec<u32>,
}

impl Reporter {
    pub fn new(text: &str) -> Self {
        Self { newlines: text.match_indices('\n').map(|(at, _)| at as u32).collect() }
    }

    pub fn line(&self, offset: usize) -> usize {
        1 + self.newlines.partition_point(|&newline| (newline as usize) < offset)
    }

    pub fn invalid(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        let (message, line) = (message.into(), self.line(span.start));
        Diagnostic { problem: Problem::Invalid, message, span, line }
    }

    pub fn unsupported(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { problem: Problem::Unsupported, ..self.invalid(span, message) }
    }
}

/// Source text for a message: short, on one line, and unable to steer a terminal.
pub(super) fn quote(text: &str) -> String {
    const LONGEST: usize = 60;
    let shown = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c });
    let cut = if text.chars().nth(LONGEST).is_some() { "..." } else { "" };
    format!("`{}{cut}`", shown.collect::<String>())
}
