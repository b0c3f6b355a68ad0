//! `phidiff fuzz`.

use anyhow::Result;
use phidiff_ir::FeatureSet;

use super::Status;
use crate::campaign::{Campaign, Plan, Shard};
use crate::cli::args::{Budget, Fuzz, Source};
use crate::report::{self, summary::Summary};
use crate::session::Session;
use crate::settings::Settings;
use crate::store::Store;

pub fn run(session: &Session, args: &Fuzz) -> Result<Status> {
    let rig = session.own_rig()?;
    let plan = Plan {
        reduce: !args.no_reduce,
        stop_at_first: args.stop_at_first,
        ..plan(&session.settings, &args.budget)
    };
    let store = Store::open(&session.out(args.budget.out.clone()))?;
    let (record, error) = Campaign::open(&rig, &plan, session.worker, &store)?.run();
    let summary = Summary::new(&[record], store.root());
    conclude(&summary, error, args.common.json, args.budget.stats)
}

/// Prints the summary of campaigns, and judges it.
pub fn conclude(
    summary: &Summary,
    error: Option<anyhow::Error>,
    json: bool,
    statistics: bool,
) -> Result<Status> {
    let error = error.map(|error| format!("{error:#}"));
    if json {
        report::print_json(&summary.json(statistics))?;
    } else if error.is_none() || summary.tally.cases > 0 || !summary.findings.is_empty() {
        report::print(summary.text(statistics))?;
    }
    Ok(Status::conclude(!summary.findings.is_empty(), error.or_else(|| summary.doubt())))
}

pub fn plan(settings: &Settings, budget: &Budget) -> Plan {
    let (seed, without) = seed_and_exclusions(settings, &budget.source);
    // A budget on the command line replaces the file's, whichever way that is measured.
    let (cases, time) = match (budget.cases, budget.time) {
        (None, None) => (settings.file.cases, settings.file.time),
        given => given,
    };
    let shard = budget.shard.unwrap_or(Shard::WHOLE);
    Plan { seed, shard, without, cases, time, reduce: true, stop_at_first: false, gate: None }
}

pub fn seed_and_exclusions(settings: &Settings, source: &Source) -> (u64, FeatureSet) {
    let without = source.without.iter().chain(&settings.file.without).copied().collect();
    (source.seed.or(settings.file.seed).unwrap_or(0), without)
}
