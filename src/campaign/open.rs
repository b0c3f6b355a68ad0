//! Finds the stored campaign that a command resumes, or starts a new one.

use anyhow::Result;

use super::{Identity, Plan, Record, Role, Seed};
use crate::store::{self, Store};
use crate::supervisor::Worker;

pub struct Opened {
    pub record: Record,
    /// The other campaigns in the folder.
    pub neighbours: store::Campaigns,
    /// The number of cases that this command's last worker was testing, if that died.
    pub in_flight: Option<u64>,
}

/// `identity` has the plan's seed, or a fresh one if the plan leaves that open.
pub fn open(identity: Identity, plan: &Plan, worker: &Worker, store: &Store) -> Result<Opened> {
    let mut neighbours = store::read_campaigns(store.root())?;
    let is_resumable = |record: &Record| match plan.seed {
        Seed::Given(_) => record.identity.is_same_campaign(&identity),
        Seed::Drawn => {
            let own = &record.identity;
            record.seed_is_drawn && own.is_same_campaign(&identity.with_seed(own.seed))
        }
    };
    let candidates = neighbours.records.iter().enumerate().filter(|(_, it)| is_resumable(it));
    let furthest = candidates.max_by_key(|(_, it)| it.tally.cases).map(|(index, _)| index);
    let stored = furthest.map(|index| neighbours.records.remove(index));

    let key = stored.as_ref().map_or_else(|| identity.key(), |record| record.key.clone());
    neighbours.ensure_not_damaged(&key)?;
    let running = stored.as_ref().and_then(|record| record.running);
    let running = running.filter(|it| it.command_started == worker.command_started());
    let record = match stored.filter(|_| matches!(plan.role, Role::Fuzz) || running.is_some()) {
        Some(record) => Record { identity: identity.resuming(record.identity), ..record },
        None => Record::new(key, identity, matches!(plan.seed, Seed::Drawn)),
    };
    Ok(Opened { record, neighbours, in_flight: running.map(|it| it.in_flight) })
}
