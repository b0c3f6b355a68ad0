//! An error in a user's input, with its place.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::console::{self, excerpt, one_line};

/// Bad input, or a broken tool that was met while reading it.
#[derive(Clone, Debug, PartialEq)]
pub struct InputError {
    /// The file, and the line if there is one.
    place: Option<(PathBuf, Option<usize>)>,
    pub message: String,
    /// The message with the line's text, if that can be shown.
    excerpt: Option<String>,
}

impl InputError {
    pub fn general(message: impl fmt::Display) -> Self {
        Self { place: None, message: message.to_string(), excerpt: None }
    }

    pub fn in_file(path: &Path, message: impl fmt::Display) -> Self {
        Self { place: Some((path.to_owned(), None)), ..Self::general(message) }
    }

    pub fn on_line(
        path: &Path,
        text: &str,
        line: usize,
        span: Range<usize>,
        message: &str,
    ) -> Self {
        let message = one_line(message);
        let excerpt = excerpt::source_error(path, text, line, span, &message);
        Self { place: Some((path.to_owned(), Some(line))), message, excerpt }
    }

    pub fn place(&self) -> String {
        match &self.place {
            Some((path, Some(line))) => format!("{}:{line}", path.display()),
            Some((path, None)) => path.display().to_string(),
            None => "phidiff".to_owned(),
        }
    }

    pub fn line(&self) -> Option<usize> {
        self.place.as_ref()?.1
    }

    pub fn show(&self) {
        console::note(self.excerpt.clone().unwrap_or_else(|| format!("error: {self}")).trim_end());
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.place.is_some() {
            write!(f, "{}: ", self.place())?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for InputError {}
