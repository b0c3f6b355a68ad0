//! `phidiff check`.

use anyhow::Result;
use serde::Serialize;

use super::Status;
use crate::check::{CheckResults, Counts, FileKind, FindingSet, FunctionResult};
use crate::cli::args::Check;
use crate::console::{self, count, one_line};
use crate::report::summary;
use crate::setup::session::Session;
use crate::store::{self, Finding, FindingJson};

#[derive(Serialize)]
struct CheckJson<'a> {
    #[serde(flatten)]
    counts: Counts,
    findings: Vec<FindingJson<'a>>,
    results: &'a [FunctionResult],
    incidents: u64,
    errors: Vec<String>,
}

pub fn run(session: &Session, args: &Check) -> Result<Status> {
    let out = session.out(args.out.clone());
    store::check_format(&out)?;
    let mut results = CheckResults::of_files(session, &args.paths, FileKind::Ordinary)?;
    let mut found = FindingSet::default();
    results.withdraw_failures(&found.explain(session, &results.failing, Some(&out))?);
    let findings = found.findings;
    let incidents = session.collect_incidents(&out)?;

    results.errors.iter().for_each(|error| error.show());
    let counts = results.counts();
    if args.common.json {
        console::print_json(&CheckJson {
            counts,
            findings: findings.iter().map(Finding::json).collect(),
            results: &results.functions,
            incidents,
            errors: results.errors.iter().map(ToString::to_string).collect(),
        })?;
    } else {
        let lines = results.functions.iter().map(|function| one_line(&function.to_string()) + "\n");
        let mut text: String = lines.collect();
        text += &summary::incidents_text(incidents, &out);
        if !findings.is_empty() {
            text += &format!("\n{}", summary::findings_text(&findings));
        }
        console::print(format!("{text}{counts}; {}\n", count(findings.len(), "finding")))?;
    }
    let nothing = (counts.compared == 0).then(|| "nothing was compared".to_owned());
    let nothing = nothing.or_else(|| results.idle_config(&session.settings));
    let trouble = results.trouble(session).or(nothing.filter(|_| findings.is_empty()));
    Ok(Status::conclude(!findings.is_empty(), trouble))
}
