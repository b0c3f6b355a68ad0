//! Where the time goes.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumCount,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Making the program, and interpreting it on the inputs that are tried.
    Generate,
    Compile,
    /// Loading, executing and comparing.
    Execute,
}

/// Seconds in each stage, summed over the jobs.
pub type StageSeconds = BTreeMap<Stage, f64>;

#[derive(Default)]
pub struct StageClock([AtomicU64; Stage::COUNT]);

impl StageClock {
    pub fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0[stage as usize].fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    /// Moves the time counted so far into `totals`.
    pub fn drain_into(&self, totals: &mut StageSeconds) {
        for (stage, nanoseconds) in Stage::VARIANTS.iter().zip(&self.0) {
            *totals.entry(*stage).or_default() += nanoseconds.swap(0, Relaxed) as f64 / 1e9;
        }
    }
}
