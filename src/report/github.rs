//! A gate's annotations and step summary on GitHub Actions.

use std::io::Write;

use anyhow::{Context, Result};

use super::summary;
use crate::console::markdown::escape;
use crate::console::workflow_command;
use crate::gate::GateResult;

/// Does nothing elsewhere. The runner reads both streams, so annotations can give way to JSON.
pub fn publish(result: &GateResult, verdict: &str, stdout_is_json: bool) -> Result<()> {
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        for line in annotations(result) {
            workflow_command(&line, stdout_is_json)?;
        }
    }
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let file = std::fs::File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(step_summary(result, verdict).as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Each without the `::` that starts it.
fn annotations(result: &GateResult) -> Vec<String> {
    let new = result.new_findings().iter().map(|finding| {
        let title = format!("new {}: {}", finding.bug.id, finding.title());
        let message = format!("{}\n{}", finding.symptom_line(), finding.replay());
        command("error", &finding.file.to_string_lossy(), &title, &message)
    });
    let fixed = result.fixed.iter().map(|fixed| {
        let message = "This case passes now. `phidiff gate --accept` updates the baseline.";
        command("notice", &fixed.file.to_string_lossy(), &format!("fixed {}", fixed.id), message)
    });
    let trouble = result.trouble.iter().map(|trouble| format!("error::{}", data(trouble)));
    new.chain(fixed).chain(trouble).collect()
}

fn command(level: &str, file: &str, title: &str, message: &str) -> String {
    let property = |text| data(text).replace(':', "%3A").replace(',', "%2C");
    format!("{level} file={},title={}::{}", property(file), property(title), data(message))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn step_summary(result: &GateResult, verdict: &str) -> String {
    let mut text = format!("## phidiff: {}\n\n", escape(verdict));
    let totals = summary::totals(&result.summary);
    for line in result.trouble.as_deref().into_iter().chain(totals.lines()) {
        text += &format!("- {}\n", escape(line));
    }
    let mut rows = String::new();
    for (status, findings) in [("**new**", result.new_findings()), ("known", &result.known)] {
        for finding in findings {
            let what = escape(&format!("{}: {}", finding.title(), finding.symptom_line()));
            rows += &format!(
                "| {status} | {} | {what} | {} |\n",
                escape(&finding.bug.id),
                finding.hits
            );
        }
    }
    for fixed in &result.fixed {
        rows += &format!("| fixed | {} | | 0 |\n", escape(&fixed.id));
    }
    if !rows.is_empty() {
        text += &format!("\n| status | finding | what | hits |\n|---|---|---|--:|\n{rows}");
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_start_another_command() {
        let line = super::command("error", "a,b.ll", "x::y", "50%\n::stop-commands::z");
        assert_eq!(line, "error file=a%2Cb.ll,title=x%3A%3Ay::50%25%0A::stop-commands::z");
    }
}
