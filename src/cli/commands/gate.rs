//! `phidiff gate`.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Status;
use super::fuzz::{CampaignJson, FIXED_SEED};
use crate::campaign::Seed;
use crate::check::{Counts, FunctionResult};
use crate::cli::args::Gate;
use crate::console::{self, count};
use crate::gate::{self, GateResult, baseline};
use crate::report::extent::Extent;
use crate::report::{github, junit, summary};
use crate::setup::session::Session;
use crate::store::{self, Finding, FindingJson, Store};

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
    results: &'a [FunctionResult],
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
    let mut result = gate::judge(session, &args.corpus, baseline, args.accept, plan, &store)?;
    result.corpus.errors.iter().for_each(|error| error.show());

    let accepted = match baseline.filter(|_| args.accept) {
        Some(root) => result.accept_into(root)?.then_some(root),
        None => None,
    };
    if let Some(undone) = result.trouble.take_if(|_| accepted.is_some()) {
        console::note(&format!("warning: the baseline may lack bugs, since {undone}"));
    }
    let fails = !result.new_findings().is_empty() && accepted.is_none();
    let verdict = match (accepted, fails || result.trouble.is_some()) {
        (Some(root), _) => format!("accepted into {}: {}", root.display(), result.counts()),
        (None, true) => format!("gate failed: {}", result.counts()),
        (None, false) => format!("gate passed: {}", result.counts()),
    };

    if args.common.json {
        console::print_json(&GateJson {
            campaign: CampaignJson {
                extent: &Extent::new(std::slice::from_ref(&result.record), result.interrupted),
                summary: summary::json(&result.summary, args.budget.stats),
            },
            known: result.known.iter().map(Finding::json).collect(),
            fixed: &result.fixed,
            corpus: CorpusJson {
                counts: result.corpus.counts(),
                results: &result.corpus.functions,
            },
        })?;
    } else {
        console::print(format!("{}{verdict}\n", text(&result, args.budget.stats)))?;
    }
    if let Some(path) = &args.junit {
        store::write_whole(path, junit::xml(&result)?.as_bytes())?;
    }
    github::publish(&result, &verdict, args.common.json)?;
    Ok(Status::conclude(fails, result.trouble))
}

fn text(result: &GateResult, statistics: bool) -> String {
    let mut text = summary::findings_text(result.new_findings());
    if statistics {
        text += &format!("{}\n", result.summary.tally.statistics);
    }
    if !result.corpus.functions.is_empty() {
        text += &format!("corpus: {}\n", result.corpus.counts());
        text.extend(result.corpus.setups().iter().map(|line| format!("  {line}\n")));
    }
    text += &summary::totals(&result.summary);
    for (status, findings) in [("new", result.new_findings()), ("known", &result.known)] {
        for finding in findings {
            let hits = count(finding.hits, "hit");
            text += &format!("{status:5} {}: {}, {hits}\n", finding.bug.id, finding.title());
        }
    }
    for fixed in &result.fixed {
        text += &format!("fixed {}: {} no longer shows it\n", fixed.id, fixed.file.display());
    }
    text
}
