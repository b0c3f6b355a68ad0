//! What a campaign stores: who it is, how far it got, and what it found.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::SystemTime;

use anyhow::{Context, Result};
use phidiff_backends::BackendSpec;
use phidiff_ir::FeatureSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Tally;
use crate::finding::{Finding, Origin, one_line};
use crate::report::count;
use crate::session::Rig;
use crate::supervisor::THIS_PROGRAM;
use crate::tester::StageSeconds;

/// The timeline is thinned to stay below this many samples, however long the campaign runs.
const MAX_SAMPLES: usize = 400;

/// One of `count` interleaved parts of a seed's cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: u64,
    count: std::num::NonZeroU64,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: std::num::NonZeroU64::MIN };

    /// The case that the shard takes at this position.
    pub fn number(self, position: u64) -> u64 {
        position.wrapping_mul(self.count.get()).wrapping_add(self.index)
    }

    /// How many of the first `cases` cases are the shard's.
    pub fn share_of(self, cases: u64) -> u64 {
        cases.saturating_sub(self.index).div_ceil(self.count.get())
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        });
        shard
            .filter(|shard| shard.index < shard.count.get())
            .ok_or("a shard is I/N, where I counts from 0 and is less than N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// All that decides a campaign's results. Another identity is another campaign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub version: String,
    pub origin: Origin,
    pub spec: BackendSpec,
    /// A hash of the compiler's file: what was checked says nothing of a rebuilt compiler.
    pub build: String,
    pub configs: Vec<String>,
    /// By name, so that a record outlives changes to the set of features.
    pub features: Vec<String>,
    pub seed: u64,
    pub shard: Shard,
    pub reduce: bool,
    pub gate: bool,
}

impl Identity {
    pub fn new(rig: &Rig, plan: &super::Plan, features: FeatureSet) -> Result<Self> {
        let compiler = rig.tester.backend().executable().unwrap_or(Path::new(THIS_PROGRAM));
        let build = hash_file(compiler)
            .with_context(|| format!("cannot read the compiler {}", compiler.display()))?;
        Ok(Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            origin: Origin::of(&rig.tester),
            spec: rig.tester.spec().clone(),
            build: format!("{build:016x}"),
            configs: rig.configs.clone(),
            features: features.iter().map(|feature| feature.to_string()).collect(),
            seed: plan.seed,
            shard: plan.shard,
            reduce: plan.reduce,
            gate: plan.gate.is_some(),
        })
    }

    /// What the campaign tests, in one line.
    pub fn subject(&self) -> String {
        let Origin { compiler, target, options, .. } = &self.origin;
        let options: String = options.iter().map(|option| format!(" {option}")).collect();
        let configs = count(self.configs.len(), "configuration");
        one_line(&format!("{compiler}{options}, {target}, {configs}, seed {}", self.seed))
    }

    /// A file name that only this campaign has.
    pub fn key(&self) -> String {
        let hash = xxh3_64(&serde_json::to_vec(self).expect("plain data")) >> 16;
        format!("{}-{}-{hash:012x}", self.origin.backend, self.origin.target)
    }
}

fn hash_file(path: &Path) -> std::io::Result<u64> {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    std::io::copy(&mut std::fs::File::open(path)?, &mut hasher)?;
    Ok(hasher.digest())
}

/// The cases finished after so many seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub cases: u64,
}

/// What a restarted worker must know of the command that is running the campaign.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sitting {
    pub command_started: SystemTime,
    pub fuzzing_started: SystemTime,
    /// How many cases after the checkpoint are being tested.
    pub in_flight: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub identity: Identity,
    /// Covers the shard's first `tally.cases` cases, and nothing of those after them.
    pub tally: Tally,
    pub sitting: Option<Sitting>,
    pub findings: Vec<Finding>,
    /// The hits of the bugs that a gate knew beforehand, by id.
    pub excused_hits: BTreeMap<String, u64>,
    pub stages: StageSeconds,
    pub timeline: Vec<Sample>,
}

impl Record {
    pub fn new(identity: Identity) -> Self {
        Self {
            identity,
            tally: Tally::default(),
            sitting: None,
            findings: Vec::new(),
            excused_hits: BTreeMap::new(),
            stages: StageSeconds::new(),
            timeline: Vec::new(),
        }
    }

    /// The campaign's running time, over all its resumptions.
    pub fn seconds(&self) -> f64 {
        self.timeline.last().map_or(0.0, |sample| sample.seconds)
    }

    /// Whether the finding's first case is finished. If not, the finding is real but its reduction
    /// may have been cut short, and a resumed campaign makes it again.
    pub fn is_settled(&self, finding: &Finding) -> bool {
        finding.first_case < self.identity.shard.number(self.tally.cases)
    }

    pub fn sample(&mut self, seconds: f64) {
        self.timeline.push(Sample { seconds, cases: self.tally.cases });
        if self.timeline.len() > MAX_SAMPLES {
            let gap =
                |index: &usize| self.timeline[index + 1].seconds - self.timeline[index - 1].seconds;
            let densest = (1..MAX_SAMPLES).min_by(|a, b| gap(a).total_cmp(&gap(b)));
            self.timeline.remove(densest.expect("the range is not empty"));
        }
    }
}

/// The findings of several campaigns, one for each bug, in the order that they first appeared.
pub fn distinct_findings(records: &[Record]) -> Vec<Finding> {
    let mut all: Vec<_> = records.iter().flat_map(|record| &record.findings).collect();
    all.sort_by_key(|finding| finding.first_case);
    let mut distinct: Vec<Finding> = Vec::new();
    for finding in all {
        let same = |seen: &&mut Finding| {
            seen.file == finding.file
                || (seen.bug.id == finding.bug.id && seen.origin == finding.origin)
        };
        match distinct.iter_mut().find(same) {
            Some(seen) => seen.hits += finding.hits,
            None => distinct.push(finding.clone()),
        }
    }
    distinct
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_split_the_cases_exactly() {
        for (cases, count) in [(0, 3), (2, 5), (10, 1), (10, 4), (12, 4)] {
            let shards = (0..count).map(|index| format!("{index}/{count}").parse::<Shard>());
            let mut numbers: Vec<u64> = shards
                .map(Result::unwrap)
                .flat_map(|shard| (0..shard.share_of(cases)).map(move |at| shard.number(at)))
                .collect();
            numbers.sort_unstable();
            assert_eq!(numbers, (0..cases).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_shard_outside_its_count_is_refused() {
        for text in ["4/4", "0/0", "1", "-1/2", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
