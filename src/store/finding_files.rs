//! The files that make up a finding.

use std::fmt::Display;
use std::path::Path;

use anyhow::Result;
use phidiff_backends::{Attachment, ObservedFailure};
use phidiff_ir::Case;
use phidiff_oracle::Reference;

use super::bug_report::bug_report;
use crate::console::one_line;
use crate::store::Finding;
use crate::tester::{Kind, Origin, Symptom, Tester};

pub const CASE_FILE: &str = "case.ll";
pub const ORIGINAL_FILE: &str = "original.ll";
pub const FAILING_CODE_FILE: &str = "failing.s";
pub const PASSING_CODE_FILE: &str = "passing.s";
const REPORT_FILE: &str = "report.md";

/// A case's text under the header that says how to test it.
pub fn case_text(origin: &Origin, config: &str, case: &impl Display) -> String {
    let Origin { backend, target, .. } = origin;
    format!("; backend: {backend}\n; target: {target}\n; flags: {}\n{case}", one_line(config))
}

/// The finding's case file, which is to be saved under the name `file`.
pub fn finding_text(finding: &Finding, case: &Case, file: &Path) -> String {
    let mut text = format!(
        "; Finding {}: {} ({})\n",
        finding.bug.id,
        finding.title(),
        one_line(&finding.origin.compiler)
    );
    text += &match &finding.symptom {
        Symptom::Compiler(_) => format!("; message: {}\n", finding.symptom_line()),
        Symptom::Machine(difference) => format!(
            "; differs: {}\n; expected: {}\n; actual: {}\n",
            one_line(&difference.place),
            one_line(&difference.expected),
            one_line(&difference.actual)
        ),
    };
    text += &format!("; replay: {}\n", finding.replay_with(file));
    text + &case_text(&finding.origin, &finding.configs[0], case)
}

/// Everything that goes into a finding's folder. The case file comes last, so that whoever sees it
/// finds the rest.
pub fn gather(
    tester: &Tester,
    finding: &Finding,
    case: &Case,
    original: &Case,
) -> Result<Vec<Attachment>> {
    let backend = tester.backend();
    let failing = &finding.configs[0];
    let file = |name: &str, contents| Attachment { name: name.to_owned(), contents };
    let mut files = vec![file(ORIGINAL_FILE, case_text(&finding.origin, failing, original))];

    let compiles = !matches!(finding.bug.kind, Kind::Crash | Kind::Hang);
    let listings = [
        (FAILING_CODE_FILE, compiles.then_some(failing)),
        (PASSING_CODE_FILE, finding.passing.first()),
    ];
    for (name, config) in listings {
        let assembly = config.and_then(|config| backend.assembly((&case.module).into(), config));
        files.extend(assembly.map(|assembly| file(name, assembly)));
    }

    let shown = match &finding.symptom {
        Symptom::Compiler(failure) => ObservedFailure::Compiler(failure),
        Symptom::Machine(difference) => ObservedFailure::Machine(difference),
    };
    let reproducer = backend.reproducer_of(shown, &Reference::new(case, tester.target())?, failing);
    let text = finding_text(finding, case, Path::new(CASE_FILE));
    files.push(file(REPORT_FILE, bug_report(finding, case, &files, &reproducer)));
    files.extend(reproducer);
    files.push(file(CASE_FILE, text));
    Ok(files)
}
