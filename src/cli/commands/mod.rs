//! The subcommands. The smallest stand here.

pub mod bugs;
pub mod check;
pub mod compile;
pub mod fuzz;
pub mod gate;
pub mod interpret;
pub mod merge;
pub mod reduce;

use std::path::Path;

use anyhow::{Result, ensure};
use phidiff_ir::FeatureSet;

use crate::cli::args::Gen;
use crate::console::{self};
use crate::report::html;
use crate::setup::session::OpenTester;
use crate::setup::settings::Settings;
use crate::store;
use crate::tester::Matrix;

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Status {
    Clean = 0,
    Findings = 1,
    /// Bad usage, bad input, a broken tool, or nothing compared.
    Trouble = 2,
}

impl Status {
    /// Reports the trouble, which findings outrank.
    fn conclude(has_findings: bool, trouble: Option<String>) -> Self {
        if let Some(trouble) = &trouble {
            console::note(&format!("error: {trouble}"));
        }
        match (has_findings, trouble) {
            (true, _) => Self::Findings,
            (false, Some(_)) => Self::Trouble,
            (false, None) => Self::Clean,
        }
    }
}

pub fn generate(settings: &Settings, open: OpenTester, args: &Gen) -> Result<Status> {
    let setup = settings.resolve()?;
    let matrix = Matrix::new(open(&setup.spec)?, setup.flags, None);
    let (seed, source) = fuzz::seed_and_source(settings, &args.seed_args);
    let (case, _) = source.open(&matrix).case(seed.unwrap_or(fuzz::FIXED_SEED), args.case);
    let (backend, target) = (matrix.tester.spec().kind(), matrix.tester.target());
    console::print(format!("; backend: {backend}\n; target: {target}\n{case}"))?;
    Ok(Status::Clean)
}

pub fn list_features() -> Result<Status> {
    let line = |feature: phidiff_ir::Feature| format!("{feature:24} {}\n", feature.description());
    console::print(FeatureSet::all().iter().map(line).collect::<String>())?;
    Ok(Status::Clean)
}

pub fn write_report(root: &Path) -> Result<Status> {
    let campaigns = store::read_campaigns(root)?;
    campaigns.damaged.iter().for_each(|damaged| console::note(&format!("warning: {damaged}")));
    ensure!(campaigns.damaged.is_empty() || !campaigns.records.is_empty(), "no campaign is whole");
    let page = html::page(&campaigns, root)?;
    let path = root.join("report/index.html");
    store::write_whole(&path, page.as_bytes())?;
    console::print(format!("{}\n", path.display()))?;
    Ok(Status::Clean)
}
