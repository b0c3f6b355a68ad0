//! What a campaign stores: who it is, how far it got, and what it found.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Identity, Tally};
use crate::finding::Finding;
use crate::tester::StageSeconds;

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
