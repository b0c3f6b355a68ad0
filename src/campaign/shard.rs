//! The part of a seed's cases that one machine takes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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
