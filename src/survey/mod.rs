//! Tests the functions of users' files. `check`, `reduce` and `gate` all start here.

mod casebook;
mod file;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
pub use casebook::{Casebook, stands_alone};
use phidiff_ir::Case;
use rayon::prelude::*;
use serde::Serialize;

use crate::finding::Origin;
use crate::input::{self, CaseFile};
use crate::problem::Problem;
use crate::report::count;
use crate::session::{Rig, Session};
use crate::tester::Failure;

/// Why a file is tested.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    Subject,
    /// It shows a known bug, so it is replayed as its header says, and only if its compiler is
    /// one of these.
    Baseline(&'a [Origin]),
}

/// What became of one function.
#[derive(Debug, Serialize)]
pub struct Examined {
    #[serde(serialize_with = "input::serialize_path")]
    pub file: PathBuf,
    pub line: usize,
    pub function: String,
    pub status: Standing,
    pub failed: bool,
    /// Why it was not compared, or what limits the comparison.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Standing {
    /// The compiler was judged on it: by its code, its verifier or its crash.
    Compared,
    Inconclusive,
    Unsupported,
}

/// A function that fails, as a case of its own.
pub struct FailingFunction {
    /// Its place among the survey's functions.
    pub index: usize,
    pub file: Arc<CaseFile>,
    pub rig: Rig,
    pub case: Case,
    pub has_stated_calls: bool,
    pub failures: Vec<Failure>,
}

#[derive(Default)]
pub struct Survey {
    pub functions: Vec<Examined>,
    pub failing: Vec<FailingFunction>,
    pub problems: Vec<Problem>,
    /// The compilers that were used.
    pub origins: Vec<Origin>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Counts {
    pub functions: usize,
    pub compared: usize,
    pub inconclusive: usize,
    pub unsupported: usize,
}

impl Survey {
    /// Tests each file, and each `.ll` file below each folder. A bad one does not stop the rest.
    pub fn take(session: &Session, paths: &[PathBuf], role: Role) -> Result<Self> {
        let (files, problems) = input::case_paths(paths);
        let examine = |path: &PathBuf| {
            let result = CaseFile::read(path, session.settings.command_line.target)
                .and_then(|read| file::examine(session, read, role));
            result.unwrap_or_else(|problem| Self { problems: vec![problem], ..Self::default() })
        };
        let mut survey = Self { problems, ..Self::default() };
        for part in files.par_iter().map(examine).collect::<Vec<_>>() {
            survey.append(part);
        }
        // A missing compiler is the same problem for every file.
        survey.problems.dedup();
        Ok(survey)
    }

    fn append(&mut self, other: Self) {
        let before = self.functions.len();
        let renumbered =
            |failing: FailingFunction| FailingFunction { index: before + failing.index, ..failing };
        self.failing.extend(other.failing.into_iter().map(renumbered));
        self.functions.extend(other.functions);
        self.problems.extend(other.problems);
        for origin in other.origins {
            if !self.origins.contains(&origin) {
                self.origins.push(origin);
            }
        }
    }

    /// Withdraws the failures of functions on which the compiler only seemed to hang. The code
    /// that it would have made was not run.
    pub fn acquit(&mut self, functions: &[usize]) {
        for &index in functions {
            let function = &mut self.functions[index];
            (function.failed, function.status) = (false, Standing::Inconclusive);
            function.reason = Some("the compiler was slow, and was given up on".to_owned());
        }
    }

    pub fn counts(&self) -> Counts {
        let count = |status| self.functions.iter().filter(|one| one.status == status).count();
        Counts {
            functions: self.functions.len(),
            compared: count(Standing::Compared),
            inconclusive: count(Standing::Inconclusive),
            unsupported: count(Standing::Unsupported),
        }
    }

    /// Why the survey is incomplete, if it is.
    pub fn trouble(&self, session: &Session) -> Option<String> {
        if session.is_stopping() {
            return Some("interrupted".to_owned());
        }
        let errors = self.problems.len();
        (errors > 0)
            .then(|| format!("not everything could be tested: {} above", count(errors, "error")))
    }
}

impl fmt::Display for Examined {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: @{}: {}", self.file.display(), self.line, self.function, self.status)?;
        if self.failed {
            f.write_str(", and FAILS")?;
        }
        self.reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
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
