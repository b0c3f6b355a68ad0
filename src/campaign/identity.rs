//! What tells one campaign from another.

use std::fs::File;

use anyhow::{Context, Result};
use phidiff_backends::{Backend, BackendSpec};
use phidiff_ir::FeatureSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::Shard;
use crate::finding::{Origin, one_line};
use crate::report::count;
use crate::session::Rig;
use crate::supervisor::THIS_PROGRAM;

/// All that decides a campaign's results. Another identity is another campaign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub version: String,
    pub origin: Origin,
    pub spec: BackendSpec,
    /// A hash of the compiler's files: what was checked says nothing of a rebuilt compiler.
    pub build: String,
    pub configs: Vec<String>,
    /// By name, so that a record outlives changes to the set of features.
    pub features: Vec<String>,
    pub seed: u64,
    pub shard: Shard,
    pub reduce: bool,
    pub gate: bool,
}

impl Identity {
    pub fn new(rig: &Rig, plan: &super::Plan, features: FeatureSet) -> Result<Self> {
        let build = hash_build(rig.tester.backend())?;
        Ok(Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            origin: Origin::of(&rig.tester),
            spec: rig.tester.spec().clone(),
            build: format!("{build:016x}"),
            configs: rig.configs.clone(),
            features: features.iter().map(|feature| feature.to_string()).collect(),
            seed: plan.seed,
            shard: plan.shard,
            reduce: plan.reduce,
            gate: plan.gate.is_some(),
        })
    }

    /// What the campaign tests, in one line.
    pub fn subject(&self) -> String {
        let Origin { compiler, target, options, .. } = &self.origin;
        let options: String = options.iter().map(|option| format!(" {option}")).collect();
        let configs = count(self.configs.len(), "configuration");
        one_line(&format!("{compiler}{options}, {target}, {configs}, seed {}", self.seed))
    }

    /// A file name that only this campaign has.
    pub fn key(&self) -> String {
        let hash = xxh3_64(&serde_json::to_vec(self).expect("plain data")) >> 16;
        format!("{}-{}-{hash:012x}", self.origin.backend, self.origin.target)
    }
}

/// A hash of the files that the compiler is made of.
fn hash_build(backend: &dyn Backend) -> Result<u64> {
    let mut files = backend.files();
    if files.is_empty() {
        files.push(THIS_PROGRAM.into());
    }
    let mut hasher = Xxh3Default::new();
    for path in files {
        File::open(&path)
            .and_then(|mut file| std::io::copy(&mut file, &mut hasher))
            .with_context(|| format!("cannot read the compiler's file {}", path.display()))?;
    }
    Ok(hasher.digest())
}
