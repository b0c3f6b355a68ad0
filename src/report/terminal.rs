//! Findings and input errors, shown as a compiler shows errors.

use std::ops::Range;
use std::path::Path;

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::{Error, Files, SimpleFile};
use codespan_reporting::term::{self, termcolor::Buffer};

use super::{config_list, count};
use crate::finding::Finding;
use crate::tester::Symptom;

/// A reduced case is shown whole up to this many lines.
const CASE_LINES: usize = 30;
/// Longer lines are not shown.
const MAX_SHOWN_LINE: usize = 400;

pub fn finding(finding: &Finding) -> String {
    // `reduce` may have written the case to a pipe or a terminal, which cannot be read back.
    let is_plain = finding.file.symlink_metadata().is_ok_and(|file| file.is_file());
    let text = is_plain.then(|| std::fs::read_to_string(&finding.file).ok());
    let text = text.flatten().unwrap_or_default();
    let text = text.trim_end();
    let mut notes = Vec::from_iter(program(text));
    notes.push(format!("seen on {}", finding.setup()));
    notes.push(format!("fails with {}", config_list(&finding.configs)));
    if !finding.passing.is_empty() {
        notes.push(format!("passes with {}", config_list(&finding.passing)));
    }
    notes.push(format!(
        "{}; {}, first in case {}",
        count(finding.instructions, "instruction"),
        count(finding.hits, "hit"),
        finding.first_case
    ));
    notes
        .extend(finding.bug.without.map(|feature| format!("to fuzz past it: --without {feature}")));
    notes.push(format!("to replay it: {}", finding.replay()));

    let (start, nth) = match &finding.symptom {
        Symptom::Machine(difference) => ("; call:", difference.call),
        Symptom::Compiler(_) => ("define", 0),
    };
    let mut diagnostic =
        Diagnostic::error().with_code(&finding.bug.id).with_message(finding.title());
    match line_starting_with(text, start, nth).filter(|line| line.len() <= MAX_SHOWN_LINE) {
        Some(line) => {
            diagnostic.labels.push(Label::primary((), line).with_message(finding.symptom_line()));
        }
        None => notes.insert(0, finding.symptom_line()),
    }
    let file = SimpleFile::new(finding.file.display().to_string(), text);
    render(&Excerpt { file, first_line: 1 }, &diagnostic.with_notes(notes))
}

/// A case without its comments and the declarations of intrinsics, if that is short.
fn program(text: &str) -> Option<String> {
    let is_noise = |line: &str| {
        line.is_empty()
            || line.starts_with(';')
            || line.starts_with("declare") && line.contains("@llvm.")
    };
    let lines: Vec<_> = text.lines().filter(|line| !is_noise(line)).collect();
    (1..=CASE_LINES).contains(&lines.len()).then(|| lines.join("\n"))
}

fn line_starting_with(text: &str, start: &str, nth: usize) -> Option<Range<usize>> {
    let lines = text.split_inclusive('\n').scan(0, |offset, line| {
        let range = *offset..*offset + line.trim_end().len();
        *offset += line.len();
        Some(range)
    });
    lines.filter(|line| text[line.clone()].starts_with(start)).nth(nth)
}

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
    let excerpt =
        Excerpt { file: SimpleFile::new(path.display().to_string(), shown), first_line: line };
    Some(render(&excerpt, &diagnostic))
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

fn render(excerpt: &Excerpt, diagnostic: &Diagnostic<()>) -> String {
    let config = term::Config::default();
    let mut buffer = Buffer::no_color();
    term::emit_to_write_style(&mut buffer, &config, excerpt, diagnostic)
        .expect("the labels lie within the text");
    String::from_utf8_lossy(buffer.as_slice()).into_owned()
}
