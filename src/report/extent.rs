//! Which cases a result is about, and what of them was left undone.

use serde::Serialize;

use crate::console::count;
use crate::store::record::{CampaignRecord, missing_shards};

#[derive(Serialize)]
pub struct Extent {
    /// Absent where campaigns of several seeds were merged.
    seed: Option<u64>,
    interrupted: bool,
    /// Failing cases that have not been given to their bugs yet.
    pub untriaged: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    missing_shards: Option<Vec<String>>,
    #[serde(skip)]
    shard_lines: Vec<String>,
}

impl Extent {
    pub fn new(records: &[CampaignRecord], interrupted: bool) -> Self {
        let mut seeds = records.iter().map(|record| record.identity.seed);
        Self {
            seed: seeds.next().filter(|first| seeds.all(|seed| seed == *first)),
            interrupted,
            untriaged: records.iter().map(|record| record.pending.len()).sum(),
            missing_shards: None,
            shard_lines: Vec::new(),
        }
    }

    /// Also names the shards that the records lack.
    pub fn with_missing_shards(self, records: &[CampaignRecord]) -> Self {
        let missing = missing_shards(records);
        let names: Vec<_> = missing.iter().map(|(shard, _)| shard.to_string()).collect();
        let lines = missing.chunk_by(|a, b| std::ptr::eq(a.1, b.1)).map(|series| {
            let shards: Vec<_> = series.iter().map(|(shard, _)| shard.to_string()).collect();
            format!("missing shards: {} ({})", shards.join(", "), series[0].1.identity.describe())
        });
        Self { missing_shards: Some(names), shard_lines: lines.collect(), ..self }
    }

    /// A line for each thing that was left undone.
    pub fn lines(&self) -> Vec<String> {
        let untriaged = (self.untriaged > 0).then(|| {
            let cases = count(self.untriaged, "failing case");
            format!(
                "{cases} not yet reduced or matched with a bug; resuming the campaign does that"
            )
        });
        let interrupted = self.interrupted.then(|| "interrupted; the same command resumes".into());
        self.shard_lines.iter().cloned().chain(untriaged).chain(interrupted).collect()
    }
}
