//! A gate's result as JUnit XML: new findings fail, known ones are skipped, fixed ones pass.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::terminal;
use crate::finding::Finding;
use crate::gate::Judgement;
use crate::survey::Standing;

pub fn xml(judgement: &Judgement) -> Result<String> {
    let mut report = Report::new("phidiff");
    report.add_test_suites([
        suite("findings", findings(judgement)),
        suite("corpus", corpus(judgement)),
        suite("campaign", vec![campaign(judgement)]),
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

fn findings(judgement: &Judgement) -> Vec<TestCase> {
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
    let known = judgement.known.iter().map(|finding| {
        case(&finding.bug.id, TestCaseStatus::skipped(), &format!("known: {}", finding.title()))
    });
    let fixed = judgement
        .fixed
        .iter()
        .map(|fixed| TestCase::new(format!("{} (fixed)", fixed.id), TestCaseStatus::success()));
    judgement.new_findings().iter().map(new).chain(known).chain(fixed).collect()
}

/// A failing function is listed under its finding, so that one bug is one failure.
fn corpus(judgement: &Judgement) -> Vec<TestCase> {
    let functions = judgement.corpus.functions.iter().filter(|function| !function.failed);
    let functions = functions.map(|function| {
        let name = format!("{}: @{}", function.file.display(), function.function);
        match function.status {
            Standing::Compared => {
                let mut test = TestCase::new(name, TestCaseStatus::success());
                test.set_system_out(function.to_string());
                test
            }
            _ => case(&name, TestCaseStatus::skipped(), &function.to_string()),
        }
    });
    let problems = judgement.corpus.problems.iter().map(|problem| {
        case(&problem.place(), TestCaseStatus::non_success(NonSuccessKind::Error), &problem.message)
    });
    functions.chain(problems).collect()
}

fn campaign(judgement: &Judgement) -> TestCase {
    let name = "generated cases";
    let mut test = match &judgement.trouble {
        Some(trouble) => case(name, TestCaseStatus::non_success(NonSuccessKind::Error), trouble),
        None => TestCase::new(name, TestCaseStatus::success()),
    };
    test.set_time(std::time::Duration::from_secs_f64(judgement.summary.seconds));
    test.set_system_out(judgement.summary.totals());
    test
}
