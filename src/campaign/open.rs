//! Finds the stored campaign that a command resumes, or starts a new one.

use std::fs::File;

use anyhow::{Context, Result};
use phidiff_backends::Backend;
use phidiff_ir::FeatureSet;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Plan, Role, Seed};
use crate::process::{THIS_PROGRAM, Worker};
use crate::store::record::{CampaignRecord, Identity};
use crate::store::{self, Store};
use crate::tester::{Matrix, Origin};

pub struct Opened {
    pub record: CampaignRecord,
    /// The other campaigns in the folder.
    pub neighbours: store::Campaigns,
    /// The number of cases that this command's last worker was testing, if that died.
    pub in_flight: Option<u64>,
}

/// `identity` has the plan's seed, or a fresh one if the plan leaves that open.
pub fn open(identity: Identity, plan: &Plan, worker: &Worker, store: &Store) -> Result<Opened> {
    let mut neighbours = store::read_campaigns(store.root())?;
    let identity = match plan.seed {
        Seed::Given(_) => identity,
        Seed::Drawn => identity.with_seed(drawn_seed(&neighbours, &identity)),
    };
    let is_resumable = |record: &CampaignRecord| record.identity.is_same_campaign(&identity);
    let candidates = neighbours.records.iter().enumerate().filter(|(_, it)| is_resumable(it));
    let furthest = candidates.max_by_key(|(_, it)| it.tally.cases).map(|(index, _)| index);
    let stored = furthest.map(|index| neighbours.records.remove(index));

    let key = stored.as_ref().map_or_else(|| identity.key(), |record| record.key.clone());
    neighbours.ensure_not_damaged(&key)?;
    let running = stored.as_ref().and_then(|record| record.running);
    let running = running.filter(|it| it.command_started == worker.command_started());
    let record = match stored.filter(|_| matches!(plan.role, Role::Fuzz) || running.is_some()) {
        Some(record) => CampaignRecord { identity: identity.resuming(record.identity), ..record },
        None => CampaignRecord::new(key, identity, matches!(plan.seed, Seed::Drawn)),
    };
    Ok(Opened { record, neighbours, in_flight: running.map(|it| it.in_flight) })
}

/// A folder keeps the seed that it drew, so that a repaired compiler meets the cases that it failed.
fn drawn_seed(folder: &store::Campaigns, fresh: &Identity) -> u64 {
    // A merged folder may have several.
    let rank = |record: &&CampaignRecord| {
        let own = &record.identity;
        (own.is_same_campaign(&fresh.with_seed(own.seed)), record.tally.cases)
    };
    let drawn = folder.records.iter().filter(|record| record.seed_is_drawn);
    drawn.max_by_key(rank).map_or(fresh.seed, |record| record.identity.seed)
}

pub fn identity(matrix: &Matrix, plan: &Plan, features: FeatureSet) -> Result<Identity> {
    let build = hash_build(matrix.tester.backend())?;
    let canonical = |config: &String| matrix.tester.backend().canonical_config(config);
    Ok(Identity {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        origin: Origin::of(&matrix.tester),
        spec: matrix.tester.spec().clone(),
        build: format!("{build:016x}"),
        configs: matrix.configs.clone(),
        canonical_configs: matrix.configs.iter().map(canonical).collect(),
        features: features.iter().map(|feature| feature.to_string()).collect(),
        seed: match plan.seed {
            Seed::Given(seed) => seed,
            // Short enough to type, and exact in any JSON reader.
            Seed::Drawn => fastrand::u32(..).into(),
        },
        shard: plan.shard,
        reduce: plan.reduce,
        gate: matches!(plan.role, Role::Gate { .. }),
    })
}

/// A hash of the files that the compiler is made of.
fn hash_build(backend: &dyn Backend) -> Result<u64> {
    let mut files = backend.files();
    if files.is_empty() {
        files.push(THIS_PROGRAM.into());
    }
    let mut hasher = Xxh3Default::new();
    for path in files {
        File::open(&path)
            .and_then(|mut file| std::io::copy(&mut file, &mut hasher))
            .with_context(|| format!("cannot read the compiler's file {}", path.display()))?;
    }
    Ok(hasher.digest())
}
