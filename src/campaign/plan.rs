//! What a command asks of a campaign.

use std::time::Duration;

use super::SourceSpec;
use crate::store::record::Shard;
use crate::triage::Bug;

pub struct Plan {
    pub source: SourceSpec,
    pub seed: Seed,
    pub shard: Shard,
    /// Ends the campaign at this case number, counting earlier runs and other shards.
    pub cases: Option<u64>,
    /// Ends this run of the campaign, counting from the start of the command.
    pub time: Option<Duration>,
    pub reduce: bool,
    pub stop_at_first: bool,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub enum Seed {
    Given(u64),
    /// The seed that an earlier run in the folder drew, or else a new one.
    Drawn,
}

pub enum Role {
    Fuzz,
    /// A gate starts afresh every time.
    Gate {
        /// The bugs whose hits are only counted.
        excused: Vec<Bug>,
        /// Whether it makes a baseline and gives no verdict, and so may finish an earlier
        /// reduction.
        accepts: bool,
    },
}
