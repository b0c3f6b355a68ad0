//! `phidiff gate`.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Status;
use super::fuzz::{CampaignJson, FIXED_SEED};
use crate::campaign::Seed;
use crate::cli::args::Gate;
use crate::finding::{Finding, FindingJson};
use crate::gate::{self, Judgement, baseline};
use crate::report::{self, count, github, junit, summary};
use crate::session::Session;
use crate::store::{self, Store};
use crate::survey::{Counts, Examined};

const DEFAULT_CASES: u64 = 5000;

/// `findings` holds only the new ones.
#[derive(Serialize)]
struct GateJson<'a> {
    #[serde(flatten)]
    campaign: CampaignJson<'a>,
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
    let mut plan = super::fuzz::plan(&session.settings, &args.budget, Seed::Given(FIXED_SEED));
    match plan.time {
        Some(time) => session.worker.limit_time(time),
        None => _ = plan.cases.get_or_insert(DEFAULT_CASES),
    }
    let store = Store::open(&session.out(args.budget.out.clone()))?;
    let baseline = baseline.map(AsRef::as_ref);
    let mut judgement = gate::judge(session, &args.corpus, baseline, args.accept, plan, &store)?;
    judgement.corpus.problems.iter().for_each(|problem| problem.show());

    let accepted = match baseline.filter(|_| args.accept) {
        Some(root) => judgement.accept_into(root)?.then_some(root),
        None => None,
    };
    if let Some(undone) = judgement.trouble.take_if(|_| accepted.is_some()) {
        report::note(&format!("warning: the baseline may lack bugs, since {undone}"));
    }
    let fails = !judgement.new_findings().is_empty() && accepted.is_none();
    let verdict = match (accepted, fails || judgement.trouble.is_some()) {
        (Some(root), _) => format!("accepted into {}: {}", root.display(), judgement.counts()),
        (None, true) => format!("gate failed: {}", judgement.counts()),
        (None, false) => format!("gate passed: {}", judgement.counts()),
    };

    if args.common.json {
        report::print_json(&GateJson {
            campaign: CampaignJson {
                extent: &judgement.extent,
                summary: judgement.summary.json(args.budget.stats),
            },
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
