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

    pub fn count(self) -> u64 {
        self.count.get()
    }

    pub fn is_valid(self) -> bool {
        self.index < self.count()
    }

    pub fn takes(self, number: u64) -> bool {
        number % self.count == self.index
    }

    /// Whether it takes every case of `other`.
    pub fn contains(self, other: Self) -> bool {
        other.count() % self.count == 0 && self.takes(other.index)
    }

    /// Whether both take some case, by the Chinese remainder theorem.
    pub fn meets(self, other: Self) -> bool {
        let (mut divisor, mut rest) = (self.count(), other.count());
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        self.index % divisor == other.index % divisor
    }

    /// All the parts of the same split.
    pub fn siblings(self) -> impl Iterator<Item = Self> {
        (0..self.count()).map(move |index| Self { index, ..self })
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
            .filter(|shard| shard.is_valid())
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
    fn shards_meet_and_contain_each_other_as_their_cases_do() {
        let splits = (1..=6).map(|count| format!("0/{count}").parse::<Shard>().unwrap());
        let shards: Vec<_> = splits.flat_map(Shard::siblings).collect();
        for (a, b) in shards.iter().flat_map(|a| shards.iter().map(move |b| (*a, *b))) {
            let shared = (0..60).filter(|position| a.takes(b.number(*position))).count();
            assert_eq!((a.meets(b), a.contains(b)), (shared > 0, shared == 60), "{a} {b}");
        }
    }

    #[test]
    fn a_shard_outside_its_count_is_refused() {
        for text in ["4/4", "0/0", "1", "-1/2", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
