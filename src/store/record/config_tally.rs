//! The counts of a run of cases in one configuration.

use std::collections::BTreeMap;

use phidiff_machine::EngineKind;
use serde::{Deserialize, Serialize};

use super::Reasons;
use crate::tester::{Outcome, TestStatus};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ConfigTally {
    pub flags: String,
    /// Whether the user named the configuration, and did not get it as a default.
    pub is_named: bool,
    pub cases: u64,
    pub compared: u64,
    /// The cases that the compiler crashed or hung on, which is a verdict too.
    pub not_compiled: u64,
    pub unsupported: u64,
    /// Why cases were unsupported, or lost to the executor or an error.
    pub reasons: Reasons,
    /// How many cases each executor compared. One that only refused cases has 0.
    pub executors: BTreeMap<EngineKind, u64>,
}

impl ConfigTally {
    pub fn new(flags: &str, is_named: bool) -> Self {
        Self { flags: flags.to_owned(), is_named, ..Self::default() }
    }

    pub fn count(&mut self, outcome: &Outcome) {
        self.cases += 1;
        match &outcome.status {
            TestStatus::Compared | TestStatus::Verified => self.compared += 1,
            TestStatus::NotCompiled => self.not_compiled += 1,
            TestStatus::Inconclusive => {}
            TestStatus::Unsupported(reason) => {
                self.unsupported += 1;
                self.reasons.add(reason, 1);
            }
            TestStatus::ExecutorFault(reason) | TestStatus::Error(reason) => {
                self.reasons.add(reason, 1)
            }
        }
        if let Some(executor) = outcome.exec {
            let is_compared = matches!(outcome.status, TestStatus::Compared);
            *self.executors.entry(executor).or_default() += u64::from(is_compared);
        }
    }

    /// Adds these counts to those of the same flags in `tallies`.
    pub fn merge_into(&self, tallies: &mut Vec<Self>) {
        let Some(sum) = tallies.iter_mut().find(|tally| tally.flags == self.flags) else {
            return tallies.push(self.clone());
        };
        sum.is_named |= self.is_named;
        sum.cases += self.cases;
        sum.compared += self.compared;
        sum.not_compiled += self.not_compiled;
        sum.unsupported += self.unsupported;
        sum.reasons.merge(&self.reasons);
        for (executor, cases) in &self.executors {
            *sum.executors.entry(*executor).or_default() += cases;
        }
    }

    /// The executor that the configuration needs. Each takes only what those before it refuse, so
    /// this is the last that compared a tenth of the cases or more.
    pub fn executor(&self) -> Option<EngineKind> {
        let total: u64 = self.executors.values().sum();
        self.executors.iter().rfind(|(_, cases)| **cases * 10 >= total).map(|(kind, _)| *kind)
    }

    /// Whether under half of the cases got a verdict.
    pub fn is_mostly_untested(&self) -> bool {
        (self.compared + self.not_compiled) * 2 < self.cases
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_executor_counts_only_the_cases_that_it_compared() {
        let mut tally = ConfigTally::default();
        for status in [TestStatus::Compared, TestStatus::Unsupported("AVX-512".into())] {
            tally.count(&Outcome { exec: Some(EngineKind::Native), ..status.into() });
        }
        assert_eq!((tally.compared, tally.executors[&EngineKind::Native]), (1, 1));
    }
}
