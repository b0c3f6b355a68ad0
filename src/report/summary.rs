//! The totals of one or more campaigns, as text and as JSON.

use std::path::{Path, PathBuf};

use phidiff_generator::Statistics;
use serde::Serialize;

use super::configs::{ConfigJson, ConfigTable};
use super::{count, grouped, terminal};
use crate::campaign::{Reasons, Record, Tally, distinct_findings};
use crate::finding::{Finding, FindingJson, one_line};
use crate::store::incidents;
use crate::tester::StageSeconds;

pub struct Summary {
    pub tally: Tally,
    /// With their files named from the current folder.
    pub findings: Vec<Finding>,
    /// A line for each thing that was tested.
    pub subjects: Vec<String>,
    pub seconds: f64,
    configs: Vec<ConfigTable>,
    stages: StageSeconds,
    compile_only: bool,
    root: PathBuf,
}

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

impl Summary {
    /// `root` is the folder that holds the records.
    pub fn new(records: &[Record], root: &Path) -> Self {
        let configs = ConfigTable::all(records);
        let mut summary = Self {
            tally: Tally::default(),
            findings: distinct_findings(records).iter().map(|found| found.under(root)).collect(),
            subjects: configs.iter().flat_map(ConfigTable::subjects).cloned().collect(),
            configs,
            seconds: records.iter().map(Record::seconds).sum(),
            stages: StageSeconds::new(),
            compile_only: records.iter().all(|record| !record.identity.origin.target.runs()),
            root: root.to_owned(),
        };
        for record in records {
            summary.tally.merge(&record.tally);
            for (stage, seconds) in &record.stages {
                *summary.stages.entry(*stage).or_default() += seconds;
            }
        }
        summary
    }

    /// Why a lack of findings is no pass, if it is none.
    pub fn doubt(&self) -> Option<String> {
        let tally = &self.tally;
        if let Some(error) = tally.errors.commonest() {
            return Some(format!("not every case could be tested: {}", one_line(error)));
        }
        let reason = tally.unsupported.commonest().or(tally.executor_faults.commonest());
        let reason = reason.map(|reason| format!(": {}", one_line(reason))).unwrap_or_default();
        let nothing = (tally.compared == 0).then(|| format!("nothing was compared{reason}"));
        nothing.or_else(|| self.configs.iter().find_map(ConfigTable::doubt))
    }

    pub fn json(&self, statistics: bool) -> SummaryJson<'_> {
        let tally = &self.tally;
        let first_finding_seconds = self.findings.first().map(|finding| finding.first_seconds);
        let timing = Timing { seconds: self.seconds, first_finding_seconds, stages: &self.stages };
        SummaryJson {
            cases: tally.cases,
            compared: tally.compared,
            runs: tally.runs,
            executed_share: tally.executed_share(),
            checked_instructions: tally.checked_instructions,
            compile_only: self.compile_only,
            unsupported_compilations: tally.unsupported.total(),
            executor_faults: tally.executor_faults.total(),
            incidents: tally.incidents,
            errors: tally.errors.total(),
            configs: self.configs.iter().flat_map(ConfigTable::json).collect(),
            findings: self.findings.iter().map(Finding::json).collect(),
            statistics: statistics.then_some(&tally.statistics),
            timing: statistics.then_some(timing),
        }
    }

    /// The findings, then the totals.
    pub fn text(&self, statistics: bool) -> String {
        let mut text = findings_text(&self.findings);
        if statistics {
            text += &format!("{}\n", self.tally.statistics);
        }
        text += &self.totals();
        text += &match self.findings.len() {
            0 => "no findings\n".to_owned(),
            found => {
                let page = format!("phidiff report {}", self.root.display());
                format!("{}; `{page}` shows them as a page\n", count(found, "finding"))
            }
        };
        text + &self.advice()
    }

    pub fn totals(&self) -> String {
        let tally = &self.tally;
        let mut text: String = self.configs.iter().map(ConfigTable::text).collect();
        text += &format!("{} in {:.1} s, ", count(tally.cases, "case"), self.seconds);
        text += &if self.compile_only {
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
        let incidents = Some(self.root.join(incidents::FOLDER)).filter(|folder| folder.exists());
        let saved = incidents.map(|it| format!(" (see {})", it.display())).unwrap_or_default();
        text += &incidents_text(tally.incidents, &self.root);
        text += &shortfall(&tally.unsupported, "unsupported");
        text += &shortfall(&tally.executor_faults, &format!("lost to the executor{saved}"));
        text + &shortfall(&tally.errors, &format!("lost to an error{saved}"))
    }

    /// Names the `--without` for bugs that take up a noticeable part of the campaign.
    fn advice(&self) -> String {
        let frequent = |found: &&Finding| found.hits > 1 && found.hits * 100 >= self.tally.cases;
        let advice = self.findings.iter().filter(frequent).filter_map(|finding| {
            let share = 100.0 * finding.hits as f64 / self.tally.cases.max(finding.hits) as f64;
            let (id, feature) = (&finding.bug.id, finding.bug.without?);
            Some(format!("{id} hits {share:.0}% of the cases; `--without {feature}` avoids it\n"))
        });
        advice.collect()
    }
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
    let folder = Some(root.join(incidents::FOLDER)).filter(|folder| folder.exists());
    let saved = folder.map(|it| format!(" (see {})", it.display())).unwrap_or_default();
    format!("{}: the compiler failed, and then succeeded{saved}\n", count(number, "incident"))
}

fn shortfall(reasons: &Reasons, what: &str) -> String {
    let Some(reason) = reasons.commonest() else { return String::new() };
    format!("{} {what}, most often: {}\n", count(reasons.total(), "compilation"), one_line(reason))
}
