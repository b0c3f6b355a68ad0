//! What the commands that test a compiler share: settings, back ends, and the supervisor.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use phidiff_backends::{BackendError, BackendSpec};

use crate::process::{Worker, cancel};
use crate::setup::processor;
use crate::setup::settings::{Choice, Settings, Setup};
use crate::store::incidents;
use crate::tester::{Matrix, Tester};

const DEFAULT_OUT: &str = "phidiff-out";

pub type OpenTester<'a> = &'a (dyn Fn(&BackendSpec) -> Result<Tester, BackendError> + Sync);

pub struct Session<'a> {
    pub settings: Settings,
    pub worker: &'a Worker,
    open: OpenTester<'a>,
    /// Opening a back end may mean running it, so each is opened once.
    testers: Mutex<Vec<Tester>>,
}

impl<'a> Session<'a> {
    pub fn new(settings: Settings, worker: &'a Worker, open: OpenTester<'a>) -> Self {
        Self { settings, worker, open, testers: Mutex::default() }
    }

    /// After a restart its tests are isolated, since any of them may be the one that kills.
    pub fn matrix(&self, setup: Setup) -> Result<Matrix, BackendError> {
        let mut testers = self.testers.lock().unwrap_or_else(PoisonError::into_inner);
        let tester = match testers.iter().find(|tester| *tester.spec() == setup.spec) {
            Some(tester) => tester.clone(),
            None => {
                let tester = (self.open)(&setup.spec).map_err(|error| self.unless_ended(error))?;
                let tester = tester.isolated(self.worker.is_restart());
                testers.push(tester.clone());
                tester
            }
        };
        Ok(Matrix::new(tester, setup.flags, self.settings.file.named_path.clone()))
    }

    /// A compiler that was killed while it started is not a broken one.
    fn unless_ended(&self, error: BackendError) -> BackendError {
        match self.worker.why_stopping().filter(|_| cancel::is_cancelled()) {
            Some(why) => BackendError(format!("{why} while the compiler was starting")),
            None => error,
        }
    }

    /// The matrix for generated cases, which have no header.
    pub fn own_matrix(&self) -> Result<Matrix> {
        let setup = self.settings.resolve()?;
        if let Some(message) = self.settings.foreign_option(setup.spec.kind()) {
            bail!(message);
        }
        let processor = self.settings.processor(&setup.spec, &Choice::default());
        Ok(processor::apply(processor, self.matrix(setup)?))
    }

    /// Saves the new incidents of every compiler in the output folder `root`, and counts them.
    pub fn collect_incidents(&self, root: &Path) -> Result<u64> {
        let testers = self.testers.lock().unwrap_or_else(PoisonError::into_inner);
        testers.iter().map(|tester| incidents::collect(tester, root)).sum()
    }

    pub fn out(&self, command_line: Option<PathBuf>) -> PathBuf {
        command_line.or_else(|| self.settings.file.out.clone()).unwrap_or(DEFAULT_OUT.into())
    }
}
