//! Tests the functions of users' files. `check`, `reduce` and `gate` all start here.

mod file;
mod findings;
mod result;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
pub use findings::{FindingSet, stands_alone};
use phidiff_ir::Case;
use rayon::prelude::*;
pub use result::{Compiler, FunctionResult, FunctionStatus};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::console::{count, one_line};
use crate::input::{self, CaseFile, InputError};
use crate::setup::session::Session;
use crate::setup::settings::Settings;
use crate::tester::{Failure, Matrix, Origin, Outcome};

/// Why a file is tested.
#[derive(Clone, Copy)]
pub enum FileKind<'a> {
    Ordinary,
    /// It shows a known bug, so it is replayed as its header says, and only if its compiler is
    /// one of these.
    Baseline(&'a [Origin]),
}

/// A function that fails, as a case of its own.
pub struct FailingFunction {
    /// Its place among the functions of the results.
    pub index: usize,
    pub file: Arc<CaseFile>,
    pub matrix: Matrix,
    pub case: Case,
    pub has_stated_calls: bool,
    pub failures: Vec<Failure>,
}

#[derive(Default)]
pub struct CheckResults {
    pub functions: Vec<FunctionResult>,
    pub failing: Vec<FailingFunction>,
    pub errors: Vec<InputError>,
    /// The compilers that were used.
    pub origins: Vec<Origin>,
    /// The configurations in which some function got a verdict.
    judged_configs: BTreeSet<String>,
    /// For each configuration, why the first function that it could not take got none.
    obstacles: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Counts {
    pub functions: usize,
    pub compared: usize,
    pub inconclusive: usize,
    pub unsupported: usize,
}

impl CheckResults {
    /// Tests each file, and each `.ll` file below each folder. A bad one does not stop the rest.
    pub fn of_files(session: &Session, paths: &[PathBuf], kind: FileKind) -> Result<Self> {
        let (files, errors) = input::case_paths(paths);
        let check_file = |path: &PathBuf| {
            let result = CaseFile::read(path, session.settings.command_line.target())
                .and_then(|read| file::check_file(session, read, kind));
            result.unwrap_or_else(Self::from)
        };
        let mut results = Self { errors, ..Self::default() };
        for part in files.par_iter().map(check_file).collect::<Vec<_>>() {
            results.append(part);
        }
        // A missing compiler is the same error for every file, and a bad line for every target.
        let mut seen = FxHashSet::default();
        results.errors.retain(|error| seen.insert(error.to_string()));
        Ok(results)
    }

    fn append(&mut self, other: Self) {
        let before = self.functions.len();
        let renumbered =
            |failing: FailingFunction| FailingFunction { index: before + failing.index, ..failing };
        self.failing.extend(other.failing.into_iter().map(renumbered));
        self.functions.extend(other.functions);
        self.errors.extend(other.errors);
        self.judged_configs.extend(other.judged_configs);
        for (config, obstacle) in other.obstacles {
            self.obstacles.entry(config).or_insert(obstacle);
        }
        for origin in other.origins {
            if !self.origins.contains(&origin) {
                self.origins.push(origin);
            }
        }
    }

    /// Withdraws the failures of functions on which the compiler only seemed to hang. The code
    /// that it would have made was not run.
    pub fn withdraw_failures(&mut self, functions: &[usize]) {
        for &index in functions {
            let function = &mut self.functions[index];
            (function.failed, function.status) = (false, FunctionStatus::Inconclusive);
            function.reason = Some("the compiler was slow, and was given up on".to_owned());
        }
    }

    pub fn counts(&self) -> Counts {
        let count = |status| self.functions.iter().filter(|one| one.status == status).count();
        Counts {
            functions: self.functions.len(),
            compared: count(FunctionStatus::Compared),
            inconclusive: count(FunctionStatus::Inconclusive),
            unsupported: count(FunctionStatus::Unsupported),
        }
    }

    /// In place of a line for each function: how many were given to each compiler, and each note.
    pub fn setups(&self) -> Vec<String> {
        let mut functions: BTreeMap<String, usize> = BTreeMap::new();
        for function in &self.functions {
            let setup = function.setup().or_else(|| function.reason.clone());
            for line in setup.into_iter().chain(function.notes.iter().cloned()) {
                *functions.entry(one_line(&line)).or_default() += 1;
            }
        }
        functions.iter().map(|(line, n)| format!("{}: {line}", count(*n, "function"))).collect()
    }

    /// Notes how far one function got in each configuration.
    fn record(&mut self, configs: &[String], outcomes: &[Outcome]) {
        for (config, outcome) in configs.iter().zip(outcomes) {
            if outcome.is_verdict() {
                self.judged_configs.insert(config.clone());
            } else if let Some(obstacle) = outcome.obstacle() {
                self.obstacles.entry(config.clone()).or_insert_with(|| obstacle.to_owned());
            }
        }
    }

    /// Why a configuration that the user's own settings name compared nothing, if one did.
    pub fn idle_config(&self, settings: &Settings) -> Option<String> {
        let is_idle =
            |config: &str| settings.names(config) && !self.judged_configs.contains(config);
        let (config, obstacle) = self.obstacles.iter().find(|(config, _)| is_idle(config))?;
        Some(one_line(&format!("nothing was compared with '{config}': {obstacle}")))
    }

    /// Why the results are incomplete, if they are.
    pub fn trouble(&self, session: &Session) -> Option<String> {
        if session.worker.is_interrupted() {
            return Some("interrupted".to_owned());
        }
        let errors = self.errors.len();
        (errors > 0)
            .then(|| format!("not everything could be tested: {} above", count(errors, "error")))
    }
}

impl From<InputError> for CheckResults {
    fn from(error: InputError) -> Self {
        Self { errors: vec![error], ..Self::default() }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { functions, compared, inconclusive, unsupported } = self;
        let functions = count(*functions, "function");
        write!(
            f,
            "{functions}: {compared} compared, {inconclusive} inconclusive, {unsupported} unsupported"
        )
    }
}
