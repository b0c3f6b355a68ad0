//! A gate's result as JUnit XML: new findings fail, known ones are skipped, fixed ones pass.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{summary, terminal};
use crate::check::FunctionStatus;
use crate::gate::GateResult;
use crate::store::Finding;

pub fn xml(result: &GateResult) -> Result<String> {
    let mut report = Report::new("phidiff");
    report.add_test_suites([
        suite("findings", findings(result)),
        suite("corpus", corpus(result)),
        suite("campaign", vec![campaign(result)]),
    ]);
    Ok(report.to_string()?)
}

fn suite(name: &str, mut cases: Vec<TestCase>) -> TestSuite {
    for case in &mut cases {
        case.set_classname(format!("phidiff.{name}"));
    }
    let mut suite = TestSuite::new(name);
    suite.add_test_cases(cases);
    suite
}

fn case(name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(message);
    TestCase::new(name, status)
}

fn findings(result: &GateResult) -> Vec<TestCase> {
    let new = |finding: &Finding| {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(finding.bug.kind.to_string());
        status.set_description(terminal::finding(finding));
        case(
            &finding.bug.id,
            status,
            &format!("new: {}: {}", finding.title(), finding.symptom_line()),
        )
    };
    let known = result.known.iter().map(|finding| {
        case(&finding.bug.id, TestCaseStatus::skipped(), &format!("known: {}", finding.title()))
    });
    let fixed = result
        .fixed
        .iter()
        .map(|fixed| TestCase::new(format!("{} (fixed)", fixed.id), TestCaseStatus::success()));
    result.new_findings().iter().map(new).chain(known).chain(fixed).collect()
}

/// A failing function is listed under its finding, so that one bug is one failure.
fn corpus(result: &GateResult) -> Vec<TestCase> {
    let functions = result.corpus.functions.iter().filter(|function| !function.failed);
    let functions = functions.map(|function| {
        let name = format!("{}: @{}", function.file.display(), function.function);
        match function.status {
            FunctionStatus::Compared => {
                let mut test = TestCase::new(name, TestCaseStatus::success());
                test.set_system_out(function.to_string());
                test
            }
            _ => case(&name, TestCaseStatus::skipped(), &function.to_string()),
        }
    });
    let errors = result.corpus.errors.iter().map(|error| {
        case(&error.place(), TestCaseStatus::non_success(NonSuccessKind::Error), &error.message)
    });
    functions.chain(errors).collect()
}

fn campaign(result: &GateResult) -> TestCase {
    let name = "generated cases";
    let mut test = match &result.trouble {
        Some(trouble) => case(name, TestCaseStatus::non_success(NonSuccessKind::Error), trouble),
        None => TestCase::new(name, TestCaseStatus::success()),
    };
    test.set_time(std::time::Duration::from_secs_f64(result.summary.seconds));
    test.set_system_out(summary::totals(&result.summary));
    test
}
