//! A finding as a text for a bug tracker.

use std::path::Path;

use phidiff_backends::Attachment;
use phidiff_ir::Case;

use super::{Finding, finding_files};
use crate::console::markdown::{block, code, code_list, escape};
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
    if let Some(listing) = files.iter().find(|file| file.name == finding_files::FAILING_CODE_FILE) {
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
    let replay = block("sh", &finding.replay_with(Path::new(finding_files::CASE_FILE)));
    text + &format!("With phidiff {}:\n\n{replay}", env!("CARGO_PKG_VERSION"))
}
