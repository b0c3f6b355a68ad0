//! The counts of a run of cases.

use std::collections::BTreeMap;

use phidiff_generator::Statistics;
use phidiff_oracle::Reference;
use serde::{Deserialize, Serialize};

use super::ConfigTally;
use crate::tester::{Outcome, TestStatus};

/// Reasons may name things of one case, so only this many distinct ones are kept.
const MAX_REASONS: usize = 40;
const OTHER_REASONS: &str = "other reasons";

/// How often each reason was given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reasons(BTreeMap<String, u64>);

impl Reasons {
    pub fn add(&mut self, reason: &str, count: u64) {
        let fits = self.0.len() < MAX_REASONS || self.0.contains_key(reason);
        *self.0.entry(if fits { reason } else { OTHER_REASONS }.to_owned()).or_default() += count;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(reason, count)| self.add(reason, *count));
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn commonest(&self) -> Option<&str> {
        let named = self.0.iter().filter(|(reason, _)| *reason != OTHER_REASONS);
        named.max_by_key(|(_, count)| **count).map(|(reason, _)| reason.as_str())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub cases: u64,
    /// Cases that were compared in some configuration.
    pub compared: u64,
    /// Calls executed and compared, once for each configuration.
    pub runs: u64,
    pub generated_instructions: u64,
    /// The distinct instructions that compared calls executed.
    pub executed_instructions: u64,
    /// The same, once for each configuration in which they were compared.
    pub checked_instructions: u64,
    /// These three count compilations: a case once for each configuration.
    pub unsupported: Reasons,
    pub executor_faults: Reasons,
    pub errors: Reasons,
    /// Runs of the compiler that failed, though the same input then compiled.
    #[serde(default)]
    pub incidents: u64,
    pub statistics: Statistics,
    /// Version 0.1.0 stored none.
    #[serde(default)]
    pub configs: Vec<ConfigTally>,
}

impl Tally {
    /// No cases yet, in these configurations.
    pub fn of(configs: &[String], are_named: bool) -> Self {
        let configs = configs.iter().map(|flags| ConfigTally::new(flags, are_named)).collect();
        Self { configs, ..Self::default() }
    }

    /// Counts a case, given its outcome in each configuration.
    pub fn count(&mut self, reference: &Reference, outcomes: &[Outcome]) {
        self.configs.iter_mut().zip(outcomes).for_each(|(config, outcome)| config.count(outcome));
        let mut executions = 0;
        for outcome in outcomes {
            match &outcome.status {
                TestStatus::Compared => executions += 1,
                TestStatus::Unsupported(reason) => self.unsupported.add(reason, 1),
                TestStatus::ExecutorFault(fault) => self.executor_faults.add(fault, 1),
                TestStatus::Error(error) => self.errors.add(error, 1),
                TestStatus::Verified | TestStatus::NotCompiled | TestStatus::Inconclusive => {}
            }
        }
        let executed = reference.coverage.instruction_count() as u64;
        self.cases += 1;
        self.compared += u64::from(outcomes.iter().any(Outcome::is_compared));
        self.runs += executions * reference.conclusive().count() as u64;
        self.generated_instructions += reference.case.module.instruction_count() as u64;
        self.executed_instructions += executed * executions.min(1);
        self.checked_instructions += executed * executions;
        self.statistics.record(reference);
    }

    pub fn merge(&mut self, other: &Self) {
        self.cases += other.cases;
        self.compared += other.compared;
        self.runs += other.runs;
        self.generated_instructions += other.generated_instructions;
        self.executed_instructions += other.executed_instructions;
        self.checked_instructions += other.checked_instructions;
        self.unsupported.merge(&other.unsupported);
        self.executor_faults.merge(&other.executor_faults);
        self.errors.merge(&other.errors);
        self.incidents += other.incidents;
        self.statistics.merge(&other.statistics);
        other.configs.iter().for_each(|config| config.merge_into(&mut self.configs));
    }

    pub fn executed_share(&self) -> f64 {
        self.executed_instructions as f64 / self.generated_instructions.max(1) as f64
    }
}
