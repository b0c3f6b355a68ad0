//! Findings, shown as a compiler shows errors.

use std::ops::Range;

use codespan_reporting::diagnostic::{Diagnostic, Label};

use crate::console::excerpt::{self, MAX_SHOWN_LINE};
use crate::console::{config_list, count};
use crate::store::Finding;
use crate::tester::Symptom;

/// A reduced case is shown whole up to this many lines.
const CASE_LINES: usize = 30;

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
    excerpt::render(&finding.file, text, 1, &diagnostic.with_notes(notes))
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
