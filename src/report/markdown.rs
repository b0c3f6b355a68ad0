//! A finding as a text for a bug tracker.

use std::path::Path;

use phidiff_backends::Attachment;
use phidiff_ir::Case;

use crate::finding::{Finding, one_line};
use crate::store::evidence;
use crate::tester::Symptom;

/// A compiler's output is cut here, since trackers limit a report's length.
const MAX_OUTPUT_LINES: usize = 60;

/// `files` are the finding's listings, and `reproducer` shows it without phidiff.
pub fn bug_report(
    finding: &Finding,
    case: &Case,
    files: &[Attachment],
    reproducer: &[Attachment],
) -> String {
    let origin = &finding.origin;
    let mut text = format!("# [{}] {}\n\n", origin.target, escape(&finding.title()));
    text += &format!("- Compiler: {}\n", escape(&origin.compiler));
    text += &format!("- Fails with: {}\n", code_list(&finding.configs));
    if !finding.passing.is_empty() {
        text += &format!("- Passes with: {}\n", code_list(&finding.passing));
    }
    text += &format!("\n{}\n", block("llvm", &case.to_string()));
    text += &match &finding.symptom {
        Symptom::Machine(difference) => format!(
            "For the call above, this differs: {}.\n\n- Expected: {}\n- Actual: {}\n\n",
            escape(&difference.place),
            code(&difference.expected),
            code(&difference.actual)
        ),
        Symptom::Compiler(failure) => {
            let lines: Vec<_> = failure.output.lines().take(MAX_OUTPUT_LINES).collect();
            let output =
                if lines.is_empty() { failure.signature.clone() } else { lines.join("\n") };
            format!("The compiler fails on it:\n\n{}\n", block("text", &output))
        }
    };
    if let Some(listing) = files.iter().find(|file| file.name == evidence::FAILING_CODE_FILE) {
        let (config, listing) = (code(&finding.configs[0]), block("asm", &listing.contents));
        text += &format!("## Code with {config}\n\n{listing}\n");
    }
    text += "## To reproduce\n\n";
    if let Symptom::Machine(difference) = &finding.symptom
        && !difference.aspect.shows_to_any_caller()
        && !reproducer.is_empty()
    {
        text += "A plain caller may not notice this difference, so the run below can pass. \
            It shows in the machine code.\n\n";
    }
    for file in reproducer {
        let language = file.name.rsplit('.').next().unwrap_or_default();
        text += &format!("{}:\n\n{}\n", code(&file.name), block(language, &file.contents));
    }
    let replay = block("sh", &finding.replay_with(Path::new(evidence::CASE_FILE)));
    text + &format!("With phidiff {}:\n\n{replay}", env!("CARGO_PKG_VERSION"))
}

/// Text that Markdown shows as it is, in a paragraph or a table.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        escaped.extend("\\`*_[]<>|&~#@!$".contains(c).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

fn code_list(items: &[String]) -> String {
    items.iter().map(|item| code(item)).collect::<Vec<_>>().join(", ")
}

fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", one_line(text))
}

fn block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// More backticks than any run of them in `text`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_fence() {
        assert_eq!(block("text", "a\n```\n# b"), "````text\na\n```\n# b\n````\n");
        assert_eq!(code("a`b\nc"), "`` a`b c ``");
        assert_eq!(escape("<b>|@f"), r"\<b\>\|\@f");
    }
}
