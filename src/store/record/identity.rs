//! What tells one campaign from another.

use std::collections::BTreeSet;

use phidiff_backends::BackendSpec;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Shard;
use crate::console::{count, one_line};
use crate::tester::Origin;

/// All that decides a campaign's results, as the user spelt it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub version: String,
    pub origin: Origin,
    pub spec: BackendSpec,
    /// A hash of the compiler's files: what was checked says nothing of a rebuilt compiler.
    pub build: String,
    pub configs: Vec<String>,
    /// The same, as the back end understands them. Version 0.1.0 stored none.
    #[serde(default)]
    pub canonical_configs: BTreeSet<String>,
    /// By name, so that a record outlives changes to the set of features.
    pub features: Vec<String>,
    pub seed: u64,
    pub shard: Shard,
    pub reduce: bool,
    pub gate: bool,
}

impl Identity {
    /// What the campaign tests, in one line.
    pub fn describe(&self) -> String {
        let Origin { compiler, target, options, .. } = &self.origin;
        let options: String = options.iter().map(|option| format!(" {option}")).collect();
        let configs = count(self.configs.len(), "configuration");
        one_line(&format!("{compiler}{options}, {target}, {configs}, seed {}", self.seed))
    }

    pub fn with_seed(&self, seed: u64) -> Self {
        Self { seed, ..self.clone() }
    }

    /// This identity, for a run that resumes `stored`. That keeps its configurations, because their
    /// order decides which failure of a case is reduced.
    pub fn resuming(self, stored: Self) -> Self {
        Self { seed: stored.seed, configs: stored.configs, ..self }
    }

    pub fn is_same_campaign(&self, other: &Self) -> bool {
        self.shard == other.shard && self.is_in_series(other)
    }

    /// Whether the two differ at most in their shard.
    pub fn is_in_series(&self, other: &Self) -> bool {
        self.seed == other.seed && self.series() == other.series()
    }

    /// Whether a case of the other's has the same number here, and is compiled in all its ways.
    pub fn covers(&self, other: &Self) -> bool {
        (self.seed, &self.version, &self.features) == (other.seed, &other.version, &other.features)
            && self.has_same_compiler(other)
            && self.distinct_configs().is_superset(&other.distinct_configs())
    }

    /// The executors may differ.
    pub fn has_same_compiler(&self, other: &Self) -> bool {
        let (name, build, spec) = other.compiler();
        self.compiler() == (name, build, BackendSpec { exec: self.spec.exec, ..spec })
    }

    fn distinct_configs(&self) -> BTreeSet<&String> {
        match self.canonical_configs.is_empty() {
            true => self.configs.iter().collect(),
            false => self.canonical_configs.iter().collect(),
        }
    }

    /// The compiler and the executor, without what is only spelling.
    fn compiler(&self) -> (&str, &str, BackendSpec) {
        let (backend, target) = (self.spec.backend.canonical(), Some(self.origin.target));
        let spec = BackendSpec { backend, target, exec: self.spec.exec };
        // One program may act on the name that it is called by.
        let name = self.origin.compiler.rsplit('/').next().unwrap_or_default();
        (name, &self.build, spec)
    }

    /// All but the shard, without what is only spelling.
    fn series(&self) -> serde_json::Value {
        let configs = self.distinct_configs();
        let Self { version, features, seed, reduce, gate, .. } = self;
        serde_json::json!([version, self.compiler(), configs, features, seed, reduce, gate])
    }

    /// A file name that only this campaign has.
    pub fn key(&self) -> String {
        let hash =
            xxh3_64(&serde_json::to_vec(&(self.series(), self.shard)).expect("plain data")) >> 16;
        format!("{}-{}-{hash:012x}", self.origin.backend, self.origin.target)
    }
}
