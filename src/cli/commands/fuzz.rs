//! `phidiff fuzz`.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Status;
use crate::campaign::{Campaign, Plan, Role, Seed, SourceSpec, Summary};
use crate::cli::args::{Budget, Fuzz, SeedArgs};
use crate::console::{self};
use crate::report::extent::Extent;
use crate::report::summary::{self, SummaryJson};
use crate::setup::session::Session;
use crate::setup::settings::Settings;
use crate::store::Store;
use crate::store::record::Shard;

/// The seed of `gate` and `gen`, which give the same cases every time.
pub const FIXED_SEED: u64 = 0;

#[derive(Serialize)]
pub struct CampaignJson<'a> {
    #[serde(flatten)]
    pub extent: &'a Extent,
    #[serde(flatten)]
    pub summary: SummaryJson<'a>,
}

pub fn run(session: &Session, args: &Fuzz) -> Result<Status> {
    let plan = Plan {
        reduce: !args.no_reduce,
        stop_at_first: args.stop_at_first,
        ..plan(&session.settings, &args.budget, Seed::Drawn)
    };
    ensure!(
        plan.shard == Shard::WHOLE || matches!(plan.seed, Seed::Given(_)),
        "--shard needs --seed N, the same for all shards, so that they split one set of cases"
    );
    if let Some(time) = plan.time {
        session.worker.limit_time(time);
    }
    let matrix = session.own_matrix()?;
    let store = Store::open(&session.out(args.budget.out.clone()))?;
    let (record, error) = Campaign::open(&matrix, &plan, session.worker, &store)?.run();
    let records = [record];
    let extent = Extent::new(&records, session.worker.is_interrupted());
    let summary = Summary::new(&records, store.root());
    conclude(&summary, &extent, error, args.common.json, args.budget.stats)
}

/// Prints the summary of campaigns, and judges it.
pub fn conclude(
    summary: &Summary,
    extent: &Extent,
    error: Option<anyhow::Error>,
    json: bool,
    statistics: bool,
) -> Result<Status> {
    let error = error.map(|error| format!("{error:#}"));
    let has_findings = !summary.findings.is_empty();
    if json {
        console::print_json(&CampaignJson { extent, summary: summary::json(summary, statistics) })?;
    } else if error.is_none() || summary.tally.cases > 0 || has_findings {
        let undone: String = extent.lines().iter().map(|line| format!("{line}\n")).collect();
        console::print(summary::text(summary, statistics) + &undone)?;
    }
    let unconfirmed = (extent.untriaged > 0 && !has_findings)
        .then(|| "a case failed, and the run ended before that was confirmed".to_owned());
    Ok(Status::conclude(has_findings, error.or(unconfirmed).or_else(|| summary.why_no_pass())))
}

pub fn plan(settings: &Settings, budget: &Budget, default_seed: Seed) -> Plan {
    let (seed, source) = seed_and_source(settings, &budget.seed_args);
    let seed = seed.map_or(default_seed, Seed::Given);
    // A budget on the command line replaces the file's, whichever way that is measured.
    let (cases, time) = match (budget.cases, budget.time) {
        (None, None) => (settings.file.cases, settings.file.time),
        given => given,
    };
    let shard = budget.shard.unwrap_or(Shard::WHOLE);
    Plan { source, seed, shard, cases, time, reduce: true, stop_at_first: false, role: Role::Fuzz }
}

pub fn seed_and_source(settings: &Settings, args: &SeedArgs) -> (Option<u64>, SourceSpec) {
    let without = args.without.iter().chain(&settings.file.without).copied().collect();
    (args.seed.or(settings.file.seed), SourceSpec { without })
}
