//! Takes interpreted cases through compile, load, execute and compare.

mod escape;
mod failure_class;
#[cfg(test)]
pub(crate) mod fake;
mod journal;
mod local;
mod matrix;
mod optimiser;
mod origin;
mod outcome;
pub(crate) mod probe;
mod stages;

use std::sync::Arc;

use arbitrary::Unstructured;
pub(crate) use failure_class::FailureClass;
pub(crate) use journal::Journal;
pub(crate) use matrix::Matrix;
pub(crate) use origin::Origin;
pub use outcome::*;
use phidiff_backends::{Backend, BackendError, BackendSpec, Blame, Program};
use phidiff_generator::Settings;
use phidiff_ir::{Case, FeatureSet, Target};
use phidiff_oracle::Reference;
pub use stages::{Stage, StageClock, StageSeconds};

use crate::process::cancel;

/// A case to test, with the interpreter's runs of it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub reference: &'a Reference<'a>,
    /// The user's file, if the case was read from one.
    pub source: Option<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn program(self) -> Program<'a> {
        let Case { module, calls, .. } = self.reference.case;
        Program { module, source: self.source, calls: Some(calls) }
    }
}

impl<'a> From<&'a Reference<'a>> for Subject<'a> {
    fn from(reference: &'a Reference<'a>) -> Self {
        Self { reference, source: None }
    }
}

/// One back end and one kind of executor. Threads share it, and each keeps its own executor.
#[derive(Clone)]
pub struct Tester {
    spec: BackendSpec,
    backend: Arc<dyn Backend>,
    clock: Arc<StageClock>,
    optimising: Arc<optimiser::Optimising>,
    /// Whether each test runs in a process of its own, where an abort or a hang is an outcome.
    isolated: bool,
    /// Whether every case gets the costly checks, which a campaign makes on a sample.
    thorough: bool,
    journal: Option<Arc<Journal>>,
}

impl Tester {
    /// Opens one of phidiff's own back ends.
    pub fn open(spec: &BackendSpec) -> Result<Self, BackendError> {
        Ok(Self::new(spec.clone(), spec.open()?))
    }

    /// `spec` must be what `backend` was made from.
    pub fn new(spec: BackendSpec, backend: Box<dyn Backend>) -> Self {
        Self {
            spec,
            backend: backend.into(),
            clock: Arc::default(),
            optimising: Arc::default(),
            isolated: false,
            thorough: false,
            journal: None,
        }
    }

    /// Only the command may isolate, because the other process is the command again.
    pub(crate) fn isolated(&self, isolated: bool) -> Self {
        Self { isolated, ..self.clone() }
    }

    pub(crate) fn thorough(&self, thorough: bool) -> Self {
        Self { thorough, ..self.clone() }
    }

    /// A tester whose [`test`](Self::test) goes through the journal.
    pub(crate) fn with_journal(&self, journal: Arc<Journal>) -> Self {
        Self { journal: Some(journal), ..self.clone() }
    }

    pub fn spec(&self) -> &BackendSpec {
        &self.spec
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub fn target(&self) -> Target {
        self.backend.target()
    }

    /// The compiler's features, less those that none of these configurations can judge.
    pub fn judged_features(&self, configs: &[String]) -> FeatureSet {
        let unjudged = configs.iter().map(|config| self.backend.unjudged_features(config));
        self.backend.features() - unjudged.reduce(|all, one| all & one).unwrap_or_default()
    }

    /// What the generator needs to make cases for this compiler from these features.
    pub fn generator_settings(&self, features: FeatureSet) -> Settings {
        Settings { target: self.target(), features, llvm: self.backend.llvm_version() }
    }

    pub fn clock(&self) -> &StageClock {
        &self.clock
    }

    /// The outcome of each subject in one configuration. The subjects are compiled as one batch.
    pub fn test(&self, subjects: &[Subject], config: &str) -> Result<Vec<Outcome>, BackendError> {
        let test = |subjects: &[Subject]| {
            cancel::guard(|| match self.isolated {
                true => subjects.iter().map(|it| probe::test(self, *it, config)).collect(),
                false => local::test(self, subjects, config, || {}),
            })
        };
        match &self.journal {
            Some(journal) => journal.recall_or(subjects, config, test),
            None => test(subjects),
        }
    }

    /// For each subject, its outcome in each configuration.
    pub fn test_all(
        &self,
        subjects: &[Subject],
        configs: &[String],
    ) -> Result<Vec<Vec<Outcome>>, BackendError> {
        if !self.isolated {
            return cancel::guard(|| local::test_all(self, subjects, configs));
        }
        let row = |subject| configs.iter().map(|it| probe::test(self, subject, it)).collect();
        cancel::guard(|| subjects.iter().copied().map(row).collect())
    }

    /// Tests the case that the generator makes of a coverage-guided fuzzer's bytes.
    pub fn test_bytes(
        &self,
        bytes: &[u8],
        configs: &[String],
    ) -> anyhow::Result<(Case, Vec<Failure>)> {
        let settings = self.generator_settings(self.judged_features(configs));
        let case = phidiff_generator::generate(&mut Unstructured::new(bytes), &settings);
        let reference = Reference::new(&case, self.target())?;
        let failures = Failure::all(configs, &self.test_all(&[(&reference).into()], configs)?[0]);
        Ok((case, failures))
    }

    /// Asks the back end which of its parts makes `subject` differ in `config`.
    pub fn blame(&self, subject: Subject, config: &str) -> Result<Option<Blame>, BackendError> {
        let blame = if self.isolated { probe::blame } else { local::blame };
        cancel::guard(|| blame(self, subject, config))
    }
}
