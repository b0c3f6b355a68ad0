//! An output folder as one self-contained page.

use std::fs;
use std::path::Path;

use anyhow::Result;
use askama::Template;
use phidiff_oracle::Reference;

use super::extent::Extent;
use super::graph::Graph;
use crate::campaign::Summary;
use crate::console::{config_list, count, grouped};
use crate::input::CaseFile;
use crate::store::finding_files::{FAILING_CODE_FILE, PASSING_CODE_FILE};
use crate::store::record::{CampaignRecord, without_overlap};
use crate::store::{Campaigns, Finding};
use crate::tester::Symptom;

/// The plotting area of the progress chart, in the units of its SVG.
const CHART: (f64, f64) = (800.0, 160.0);

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    summary: &'a Summary,
    /// What the page lacks.
    gaps: Vec<String>,
    findings: Vec<FindingSection<'a>>,
    chart: Chart,
    tables: Vec<Table>,
}

struct FindingSection<'a> {
    finding: &'a Finding,
    graphs: Vec<Graph>,
    /// The program, then its machine code or the compiler's message.
    listings: Vec<(String, String)>,
}

/// Cases against time, a line for each campaign, with a dot where each finding first appeared.
struct Chart {
    lines: Vec<String>,
    dots: Vec<(f64, f64, String)>,
    duration: String,
    cases: u64,
}

struct Table {
    title: String,
    /// Each row's name, its count, and that as a percentage of the table's largest.
    rows: Vec<(String, u64, u64)>,
}

pub fn page(campaigns: &Campaigns, root: &Path) -> Result<String> {
    let records = &campaigns.records;
    let counted = without_overlap(records);
    let summary = Summary::new(&counted, root);
    let mut gaps = Extent::new(&counted, false).with_missing_shards(records).lines();
    gaps.extend(campaigns.damaged.iter().map(ToString::to_string));
    let findings = summary.findings.iter().map(FindingSection::new).collect();
    let tables = summary.tally.statistics.tables().into_iter().map(|(title, rows)| {
        let largest = rows.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
        let rows = rows.into_iter().map(|(name, count)| (name, count, 100 * count / largest));
        Table { title: title.to_string(), rows: rows.collect() }
    });
    let tables = tables.filter(|table| !table.rows.is_empty()).collect();
    Ok(Page { summary: &summary, gaps, findings, chart: Chart::new(records), tables }.render()?)
}

impl<'a> FindingSection<'a> {
    /// A file that the user has removed or spoilt costs the page only that part.
    fn new(finding: &'a Finding) -> Self {
        let mut entry = Self { finding, graphs: Vec::new(), listings: Vec::new() };
        if let Ok(file) = CaseFile::read(&finding.file, None) {
            let case = &file.parsed.case;
            entry.listings.push(("IR".to_owned(), case.to_string()));
            if let Ok(reference) = Reference::new(case, finding.origin.target) {
                let draw = |(id, body)| Graph::draw(&case.module, id, body, &reference.coverage);
                entry.graphs = case.module.bodies().filter_map(draw).collect();
            }
        }
        if let Symptom::Compiler(failure) = &finding.symptom {
            entry.listings.push(("Compiler output".to_owned(), failure.output.clone()));
        }
        let code = [
            ("Failing", FAILING_CODE_FILE, &finding.configs),
            ("Passing", PASSING_CODE_FILE, &finding.passing),
        ];
        for (verdict, name, configs) in code {
            let listing = fs::read_to_string(finding.file.with_file_name(name)).ok();
            let title = configs.first().map(|config| format!("{verdict} code: {config}"));
            entry.listings.extend(title.zip(listing));
        }
        entry.listings.retain(|(_, text)| !text.trim().is_empty());
        entry
    }
}

impl Chart {
    fn new(records: &[CampaignRecord]) -> Self {
        let seconds = records.iter().map(CampaignRecord::seconds).fold(1e-3, f64::max);
        let cases = records.iter().map(|record| record.tally.cases).fold(1, u64::max);
        let place = |at: f64, done: f64| {
            let (x, y) = (at.min(seconds) / seconds, 1.0 - done / cases as f64);
            ((CHART.0 * x).round(), (CHART.1 * y).round())
        };
        let mut chart = Self { lines: vec![], dots: vec![], duration: duration(seconds), cases };
        for record in records {
            let samples = record.timeline.iter().map(|at| place(at.seconds, at.cases as f64));
            let points: Vec<_> = std::iter::once(place(0.0, 0.0)).chain(samples).collect();
            chart.lines.push(points.iter().map(|(x, y)| format!("{x},{y} ")).collect());
            for finding in record.findings.iter().filter(|finding| !finding.in_corpus) {
                let (x, _) = place(finding.first_seconds, 0.0);
                chart.dots.push((x, height_at(&points, x), finding.bug.id.clone()));
            }
        }
        chart
    }
}

/// The height of a line through `points`, of which there is at least one.
fn height_at(points: &[(f64, f64)], x: f64) -> f64 {
    let after = points.partition_point(|point| point.0 < x).min(points.len() - 1);
    let ((x0, y0), (x1, y1)) = (points[after.saturating_sub(1)], points[after]);
    (y0 + (y1 - y0) * ((x - x0) / (x1 - x0).max(1.0)).min(1.0)).round()
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// The style of a block or an edge.
fn state(executed: bool) -> &'static str {
    if executed { "executed" } else { "idle" }
}
