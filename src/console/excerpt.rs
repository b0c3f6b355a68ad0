//! Shows a place in a file as a compiler shows an error.

use std::ops::Range;
use std::path::Path;

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::{Error, Files, SimpleFile};
use codespan_reporting::term::{self, termcolor::Buffer};

/// Longer lines are not shown.
pub const MAX_SHOWN_LINE: usize = 400;

/// An error at `span`, which starts on `line` of a file's text, unless that line is unfit to show.
pub fn source_error(
    path: &Path,
    text: &str,
    line: usize,
    span: Range<usize>,
    message: &str,
) -> Option<String> {
    let start = text.floor_char_boundary(span.start);
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let shown = text[line_start..].lines().next()?;
    if shown.len() > MAX_SHOWN_LINE || shown.contains(|c: char| c.is_control() && c != '\t') {
        return None;
    }
    let within = |offset: usize| shown.floor_char_boundary(offset.saturating_sub(line_start));
    let label = Label::primary((), within(start)..within(span.end.max(start)));
    let diagnostic = Diagnostic::error().with_message(message).with_label(label);
    Some(render(path, shown, line, &diagnostic))
}

/// Some lines of a file, so that showing an error does not cost the length of the file.
struct Excerpt<'a> {
    file: SimpleFile<String, &'a str>,
    first_line: usize,
}

impl<'a> Files<'a> for Excerpt<'_> {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, _: ()) -> Result<&'a str, Error> {
        Ok(self.file.name())
    }

    fn source(&'a self, _: ()) -> Result<&'a str, Error> {
        Ok(self.file.source())
    }

    fn line_index(&'a self, _: (), offset: usize) -> Result<usize, Error> {
        self.file.line_index((), offset)
    }

    fn line_range(&'a self, _: (), line: usize) -> Result<Range<usize>, Error> {
        self.file.line_range((), line)
    }

    fn line_number(&'a self, _: (), line: usize) -> Result<usize, Error> {
        Ok(self.first_line + line)
    }
}

/// `text` holds the lines of the file from `first_line` on, and the labels point into it.
pub fn render(path: &Path, text: &str, first_line: usize, diagnostic: &Diagnostic<()>) -> String {
    let excerpt = Excerpt { file: SimpleFile::new(path.display().to_string(), text), first_line };
    let config = term::Config::default();
    let mut buffer = Buffer::no_color();
    term::emit_to_write_style(&mut buffer, &config, &excerpt, diagnostic)
        .expect("the labels lie within the text");
    String::from_utf8_lossy(buffer.as_slice()).into_owned()
}
