//! What a campaign stores: who it is, how far it got, and what it found.

mod config_tally;
mod identity;
mod overlap;
mod shard;
mod tally;

use std::collections::BTreeMap;
use std::time::SystemTime;

pub use config_tally::ConfigTally;
pub use identity::Identity;
pub use overlap::{missing_shards, without_overlap};
use serde::{Deserialize, Serialize};
pub use shard::Shard;
pub use tally::{Reasons, Tally};

use crate::store::Finding;
use crate::tester::{Failure, StageSeconds};

/// The timeline is thinned to stay below this many samples, however long the campaign runs.
const MAX_SAMPLES: usize = 400;

/// The cases finished after so many seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub cases: u64,
}

/// What a restarted worker must know of the command that is running the campaign.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Running {
    pub command_started: SystemTime,
    /// How many cases after the checkpoint are being tested.
    pub in_flight: u64,
}

/// A failing case that waits for triage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PendingCase {
    pub number: u64,
    pub text: String,
    pub failures: Vec<Failure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CampaignRecord {
    /// The name of its file, which it keeps when another version would choose another.
    #[serde(skip)]
    pub key: String,
    pub identity: Identity,
    /// Whether the first run named no seed, so that other such runs in the folder take this one.
    #[serde(default)]
    pub seed_is_drawn: bool,
    /// Covers the shard's first `tally.cases` cases, and nothing of those after them.
    pub tally: Tally,
    /// In order. Hits cover the cases before the first of these.
    #[serde(default)]
    pub pending: Vec<PendingCase>,
    /// Whether the last run spent most of its time on one step of triage, and did not finish it.
    #[serde(default)]
    pub is_queue_stuck: bool,
    pub running: Option<Running>,
    pub findings: Vec<Finding>,
    /// The hits of the bugs that a gate knew beforehand, by id.
    pub excused_hits: BTreeMap<String, u64>,
    pub stages: StageSeconds,
    pub timeline: Vec<Sample>,
}

impl CampaignRecord {
    pub fn new(key: String, identity: Identity, seed_is_drawn: bool) -> Self {
        Self {
            key,
            identity,
            seed_is_drawn,
            tally: Tally::default(),
            pending: Vec::new(),
            is_queue_stuck: false,
            running: None,
            findings: Vec::new(),
            excused_hits: BTreeMap::new(),
            stages: StageSeconds::new(),
            timeline: Vec::new(),
        }
    }

    /// The number of the first case that has not been tested.
    pub fn next_case(&self) -> u64 {
        self.identity.shard.number(self.tally.cases)
    }

    /// The campaign's running time, over all its resumptions.
    pub fn seconds(&self) -> f64 {
        self.timeline.last().map_or(0.0, |sample| sample.seconds)
    }

    /// Whether the finding's first case is triaged. If not, the finding is real but its reduction
    /// may have been cut short, and a resumed campaign makes it again.
    pub fn is_triaged(&self, finding: &Finding) -> bool {
        finding.first_case < self.pending.first().map_or(self.next_case(), |case| case.number)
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
pub fn distinct_findings(records: &[CampaignRecord]) -> Vec<Finding> {
    let each = records.iter().map(|it| it.findings.iter().map(|finding| (finding, &it.identity)));
    let mut all: Vec<_> = each.flatten().collect();
    all.sort_by_key(|(finding, _)| (!finding.in_corpus, finding.first_case));
    let mut distinct: Vec<(Finding, &Identity)> = Vec::new();
    for (finding, identity) in all {
        let same = |(seen, by): &&mut (Finding, &Identity)| {
            seen.file == finding.file
                || seen.bug.id == finding.bug.id && is_one_compiler((seen, by), (finding, identity))
        };
        match distinct.iter_mut().find(same) {
            Some((seen, _)) => {
                // The shards of a gate all replay its corpus.
                let generated = seen.generated_hits() + finding.generated_hits();
                seen.corpus_hits = seen.corpus_hits.max(finding.corpus_hits);
                seen.hits = generated + seen.corpus_hits;
            }
            None => distinct.push((finding.clone(), identity)),
        }
    }
    distinct.into_iter().map(|(finding, _)| finding).collect()
}

/// Whether two findings, each with its campaign, are about the same compiler.
pub fn is_one_compiler(one: (&Finding, &Identity), other: (&Finding, &Identity)) -> bool {
    one.0.origin == other.0.origin
        || one.0.origin.is_like(&other.0.origin) && one.1.has_same_compiler(other.1)
}
