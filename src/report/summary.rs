//! The totals of one or more campaigns, as text and as JSON.

use std::path::Path;

use phidiff_generator::Statistics;
use serde::Serialize;

use super::configs::{self, ConfigJson};
use super::terminal;
use crate::campaign::Summary;
use crate::console::{count, grouped, one_line};
use crate::store::record::Reasons;
use crate::store::{Finding, FindingJson, incidents};
use crate::tester::StageSeconds;

/// What differs between runs of one campaign is left to `--stats`, so that results compare equal.
#[derive(Serialize)]
pub struct SummaryJson<'a> {
    cases: u64,
    compared: u64,
    runs: u64,
    executed_share: f64,
    checked_instructions: u64,
    compile_only: bool,
    unsupported_compilations: u64,
    executor_faults: u64,
    incidents: u64,
    errors: u64,
    configs: Vec<ConfigJson<'a>>,
    findings: Vec<FindingJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    statistics: Option<&'a Statistics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<Timing<'a>>,
}

#[derive(Serialize)]
struct Timing<'a> {
    seconds: f64,
    first_finding_seconds: Option<f64>,
    stages: &'a StageSeconds,
}

pub fn json(summary: &Summary, statistics: bool) -> SummaryJson<'_> {
    let tally = &summary.tally;
    let first_finding_seconds = summary.findings.first().map(|finding| finding.first_seconds);
    let timing =
        Timing { seconds: summary.seconds, first_finding_seconds, stages: &summary.stages };
    SummaryJson {
        cases: tally.cases,
        compared: tally.compared,
        runs: tally.runs,
        executed_share: tally.executed_share(),
        checked_instructions: tally.checked_instructions,
        compile_only: summary.compile_only,
        unsupported_compilations: tally.unsupported.total(),
        executor_faults: tally.executor_faults.total(),
        incidents: tally.incidents,
        errors: tally.errors.total(),
        configs: summary.configs.iter().flat_map(configs::json).collect(),
        findings: summary.findings.iter().map(Finding::json).collect(),
        statistics: statistics.then_some(&tally.statistics),
        timing: statistics.then_some(timing),
    }
}

/// The findings, then the totals.
pub fn text(summary: &Summary, statistics: bool) -> String {
    let mut text = findings_text(&summary.findings);
    if statistics {
        text += &format!("{}\n", summary.tally.statistics);
    }
    text += &totals(summary);
    text += &match summary.findings.len() {
        0 => "no findings\n".to_owned(),
        found => {
            let page = format!("phidiff report {}", summary.root.display());
            format!("{}; `{page}` shows them as a page\n", count(found, "finding"))
        }
    };
    text + &advice(summary)
}

pub fn totals(summary: &Summary) -> String {
    let tally = &summary.tally;
    let mut text: String = summary.configs.iter().map(configs::text).collect();
    text += &format!("{} in {:.1} s, ", count(tally.cases, "case"), summary.seconds);
    text += &if summary.compile_only {
        format!("{} compiled and verified but not run\n", grouped(tally.compared))
    } else {
        format!(
            "{} compared in {}\n{} checked; {:.0}% of those generated were executed\n",
            grouped(tally.compared),
            count(tally.runs, "run"),
            count(tally.checked_instructions, "instruction"),
            100.0 * tally.executed_share()
        )
    };
    let saved = see_incidents(&summary.root);
    text += &incidents_text(tally.incidents, &summary.root);
    text += &shortfall(&tally.unsupported, "unsupported");
    text += &shortfall(&tally.executor_faults, &format!("lost to the executor{saved}"));
    text + &shortfall(&tally.errors, &format!("lost to an error{saved}"))
}

/// Names the `--without` for bugs that take up a noticeable part of the campaign.
fn advice(summary: &Summary) -> String {
    let frequent = |found: &&Finding| {
        found.generated_hits() > 1 && found.generated_hits() * 100 >= summary.tally.cases
    };
    let advice = summary.findings.iter().filter(frequent).filter_map(|finding| {
        let hits = finding.generated_hits();
        let share = 100.0 * hits as f64 / summary.tally.cases.max(hits) as f64;
        let (id, feature) = (&finding.bug.id, finding.bug.without?);
        Some(format!("{id} hits {share:.0}% of the cases; `--without {feature}` avoids it\n"))
    });
    advice.collect()
}

/// Each finding as standard output shows it.
pub fn findings_text(findings: &[Finding]) -> String {
    findings.iter().map(terminal::finding).collect()
}

/// A line on the compiler's incidents, if there were any. `root` is the output folder.
pub fn incidents_text(number: u64, root: &Path) -> String {
    if number == 0 {
        return String::new();
    }
    let saved = see_incidents(root);
    format!("{}: the compiler failed, and then succeeded{saved}\n", count(number, "incident"))
}

/// Points to the saved incidents, if there are any.
fn see_incidents(root: &Path) -> String {
    let folder = Some(root.join(incidents::FOLDER)).filter(|folder| folder.exists());
    folder.map(|it| format!(" (see {})", it.display())).unwrap_or_default()
}

fn shortfall(reasons: &Reasons, what: &str) -> String {
    let Some(reason) = reasons.commonest() else { return String::new() };
    format!("{} {what}, most often: {}\n", count(reasons.total(), "compilation"), one_line(reason))
}
