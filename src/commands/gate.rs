//! `phidiff gate`.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Status;
use crate::cli::args::Gate;
use crate::finding::{Finding, FindingJson};
use crate::gate::{self, Judgement, baseline};
use crate::report::summary::{self, SummaryJson};
use crate::report::{self, count, github, junit};
use crate::session::Session;
use crate::store::{self, Store};
use crate::survey::{Counts, Examined};

const DEFAULT_CASES: u64 = 5000;

/// `findings` holds only the new ones.
#[derive(Serialize)]
struct GateJson<'a> {
    #[serde(flatten)]
    summary: SummaryJson<'a>,
    known: Vec<FindingJson<'a>>,
    fixed: &'a [baseline::Fixed],
    corpus: CorpusJson<'a>,
}

#[derive(Serialize)]
struct CorpusJson<'a> {
    #[serde(flatten)]
    counts: Counts,
    results: &'a [Examined],
}

pub fn run(session: &Session, args: &Gate) -> Result<Status> {
    let baseline = args.baseline.as_ref().or(session.settings.file.baseline.as_ref());
    ensure!(baseline.is_some() || !args.accept, "--accept needs --baseline DIR");
    let mut plan = super::fuzz::plan(&session.settings, &args.budget);
    if plan.time.is_none() {
        plan.cases.get_or_insert(DEFAULT_CASES);
    }
    let store = Store::open(&session.out(args.budget.out.clone()))?;
    let judgement = gate::judge(session, &args.corpus, baseline.map(AsRef::as_ref), plan, &store)?;
    judgement.corpus.problems.iter().for_each(|problem| problem.show());

    // A run that went wrong is no picture of what is known.
    let accepted = baseline.filter(|_| args.accept && judgement.trouble.is_none());
    if let Some(root) = accepted {
        baseline::accept(root, judgement.new_findings(), &judgement.fixed)?;
    }
    let fails = !judgement.new_findings().is_empty() && accepted.is_none();
    let verdict = match (accepted, fails || judgement.trouble.is_some()) {
        (Some(root), _) => format!("accepted into {}: {}", root.display(), judgement.counts()),
        (None, true) => format!("gate failed: {}", judgement.counts()),
        (None, false) => format!("gate passed: {}", judgement.counts()),
    };

    if args.common.json {
        report::print_json(&GateJson {
            summary: judgement.summary.json(args.budget.stats),
            known: judgement.known.iter().map(Finding::json).collect(),
            fixed: &judgement.fixed,
            corpus: CorpusJson {
                counts: judgement.corpus.counts(),
                results: &judgement.corpus.functions,
            },
        })?;
    } else {
        report::print(format!("{}{verdict}\n", text(&judgement, args.budget.stats)))?;
    }
    if let Some(path) = &args.junit {
        store::write_whole(path, junit::xml(&judgement)?.as_bytes())?;
    }
    github::publish(&judgement, &verdict, args.common.json)?;
    Ok(Status::conclude(fails, judgement.trouble))
}

fn text(judgement: &Judgement, statistics: bool) -> String {
    let mut text = summary::findings_text(judgement.new_findings());
    if statistics {
        text += &format!("{}\n", judgement.summary.tally.statistics);
    }
    if !judgement.corpus.functions.is_empty() {
        text += &format!("corpus: {}\n", judgement.corpus.counts());
        text.extend(judgement.corpus.setups().iter().map(|line| format!("  {line}\n")));
    }
    text += &judgement.summary.totals();
    for (status, findings) in [("new", judgement.new_findings()), ("known", &judgement.known)] {
        for finding in findings {
            let hits = count(finding.hits, "hit");
            text += &format!("{status:5} {}: {}, {hits}\n", finding.bug.id, finding.title());
        }
    }
    for fixed in &judgement.fixed {
        text += &format!("fixed {}: {} no longer shows it\n", fixed.id, fixed.file.display());
    }
    text
}
