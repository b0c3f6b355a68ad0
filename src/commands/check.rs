//! `phidiff check`.

use anyhow::Result;
use serde::Serialize;

use super::Status;
use crate::cli::args::Check;
use crate::finding::{Finding, FindingJson, one_line};
use crate::report::{self, count, summary};
use crate::session::Session;
use crate::store;
use crate::survey::{Casebook, Counts, Examined, Role, Survey};

#[derive(Serialize)]
struct CheckJson<'a> {
    #[serde(flatten)]
    counts: Counts,
    findings: Vec<FindingJson<'a>>,
    results: &'a [Examined],
    incidents: u64,
    errors: Vec<String>,
}

pub fn run(session: &Session, args: &Check) -> Result<Status> {
    let out = session.out(args.out.clone());
    store::check_format(&out)?;
    let mut survey = Survey::take(session, &args.paths, Role::Subject)?;
    let mut casebook = Casebook::default();
    survey.acquit(&casebook.explain(session, &survey.failing, Some(&out))?);
    let findings = casebook.findings;
    let incidents = session.collect_incidents(&out)?;

    survey.problems.iter().for_each(|problem| problem.show());
    let counts = survey.counts();
    if args.common.json {
        report::print_json(&CheckJson {
            counts,
            findings: findings.iter().map(Finding::json).collect(),
            results: &survey.functions,
            incidents,
            errors: survey.problems.iter().map(ToString::to_string).collect(),
        })?;
    } else {
        let lines = survey.functions.iter().map(|function| one_line(&function.to_string()) + "\n");
        let mut text: String = lines.collect();
        text += &summary::incidents_text(incidents, &out);
        if !findings.is_empty() {
            text += &format!("\n{}", summary::findings_text(&findings));
        }
        report::print(format!("{text}{counts}; {}\n", count(findings.len(), "finding")))?;
    }
    let nothing = (counts.compared == 0).then(|| "nothing was compared".to_owned());
    let nothing = nothing.or_else(|| survey.idle_config(&session.settings));
    let trouble = survey.trouble(session).or(nothing.filter(|_| findings.is_empty()));
    Ok(Status::conclude(!findings.is_empty(), trouble))
}
