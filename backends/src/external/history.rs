//! What a back end remembers of its compiler's earlier runs.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};

use phidiff_ir::Module;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::diagnostics::HANG_SIGNATURE;
use crate::{CompileFailure, CompileFailureKind, Incident};

/// Enough for a few in the batch of each thread.
const REMEMBERED_FAILURES: usize = 256;

#[derive(Default)]
pub struct RunHistory {
    incidents: Mutex<Vec<Incident>>,
    /// The fingerprints of the programs that the compiler has just failed on.
    failed: Mutex<VecDeque<u64>>,
    /// The kind, pass and signature of each failure that has been seen to recur.
    confirmed: Mutex<FxHashSet<(CompileFailureKind, Option<String>, String)>>,
}

impl RunHistory {
    pub fn add_incident(&self, incident: Incident) {
        lock(&self.incidents).push(incident);
    }

    pub fn take_incidents(&self) -> Vec<Incident> {
        std::mem::take(&mut lock(&self.incidents))
    }

    pub fn confirm(&self, failure: &CompileFailure) {
        lock(&self.confirmed).insert(identity(failure));
    }

    /// For a hang that an earlier command confirmed.
    pub fn confirm_hang(&self, pass: Option<&str>) {
        let hang = (CompileFailureKind::Hang, pass.map(str::to_owned), HANG_SIGNATURE.to_owned());
        lock(&self.confirmed).insert(hang);
    }

    pub fn is_confirmed(&self, failure: &CompileFailure) -> bool {
        lock(&self.confirmed).contains(&identity(failure))
    }

    pub fn add_failure(&self, module: &Module) {
        let mut failed = lock(&self.failed);
        failed.push_front(fingerprint(module));
        failed.truncate(REMEMBERED_FAILURES);
    }

    /// What breaks one configuration often breaks the next, and finding it there again can cost three
    /// times the batch. This is only a hint: a program that is mistaken for one is compiled alone.
    pub fn has_failed(&self, module: &Module) -> bool {
        let failed = lock(&self.failed);
        !failed.is_empty() && failed.contains(&fingerprint(module))
    }
}

fn identity(failure: &CompileFailure) -> (CompileFailureKind, Option<String>, String) {
    (failure.kind, failure.pass.clone(), failure.signature.clone())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn fingerprint(module: &Module) -> u64 {
    let blocks = module.bodies().flat_map(|(id, body)| {
        let name = &module.functions[id].name;
        body.blocks.values().map(move |block| (name, body.values.len(), block.instruction_count()))
    });
    blocks.fold(0, |hash, block| FxBuildHasher.hash_one((hash, block)))
}
