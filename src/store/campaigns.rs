//! Reads the campaigns of an output folder. A damaged one costs only itself.

use std::path::{Component, Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Result, bail, ensure};

use super::{CAMPAIGNS, FINDINGS, check_format, finding_files, numbered};
use crate::console::one_line;
use crate::store::Finding;
use crate::store::record::CampaignRecord;

pub struct Campaigns {
    root: PathBuf,
    /// In the order of their keys.
    pub records: Vec<CampaignRecord>,
    pub damaged: Vec<Damaged>,
}

/// A campaign's file that cannot be read.
#[derive(Clone)]
pub struct Damaged {
    path: PathBuf,
    why: String,
}

/// The folder may be in use.
pub fn read_campaigns(root: &Path) -> Result<Campaigns> {
    ensure!(check_format(root)?, "{} is not the output folder of a campaign", root.display());
    let mut paths = Vec::new();
    if root.join(CAMPAIGNS).exists() {
        for entry in fs::read_dir(root.join(CAMPAIGNS))? {
            paths.push(entry?.path());
        }
    }
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    let mut campaigns = Campaigns { root: root.to_owned(), records: vec![], damaged: vec![] };
    for path in paths {
        match read_record(&path) {
            Ok(record) => campaigns.records.push(record),
            Err(error) => campaigns.damaged.push(Damaged { path, why: format!("{error:#}") }),
        }
    }
    Ok(campaigns)
}

fn key_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The folder may come from a stranger. Its paths are read, copied and removed, and the flags of
/// its pending cases go to the compiler.
fn read_record(path: &Path) -> Result<CampaignRecord> {
    let record = CampaignRecord { key: key_of(path), ..serde_json::from_slice(&fs::read(path)?)? };
    ensure!(!record.key.starts_with('.'), "its name is no campaign's");
    ensure!(record.identity.shard.is_valid(), "its shard does not exist");
    for finding in &record.findings {
        let parts: Vec<_> = finding.file.components().collect();
        let inside = matches!(parts[..], [Component::Normal(top), Component::Normal(_), Component::Normal(_)] if top == FINDINGS);
        ensure!(inside, "the file of finding {} lies outside {FINDINGS}/", finding.bug.id);
        ensure!(!finding.configs.is_empty(), "finding {} has no configuration", finding.bug.id);
    }
    for pending in &record.pending {
        let mut configs = pending.failures.iter().map(|failure| &failure.config);
        let is_own = configs.all(|config| record.identity.configs.contains(config));
        ensure!(is_own && !pending.failures.is_empty(), "case {} is malformed", pending.number);
    }
    Ok(record)
}

impl Campaigns {
    /// Fails if saving the campaign `key` would overwrite a damaged file.
    pub fn ensure_not_damaged(&self, key: &str) -> Result<()> {
        match self.damaged.iter().find(|damaged| key_of(&damaged.path) == key) {
            Some(damaged) => bail!("{damaged}"),
            None => Ok(()),
        }
    }

    pub fn uses(&self, case_file: &Path) -> bool {
        self.records.iter().flat_map(|record| &record.findings).any(|it| it.file == case_file)
    }

    /// A name for a finding's case file that neither these campaigns nor `more` use.
    pub fn free_case_file(&self, id: &str, more: &[Finding]) -> PathBuf {
        let id = id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let is_taken = |file: &PathBuf| {
            // Any file may be a damaged campaign's.
            let may_be_used = !self.damaged.is_empty() && self.root.join(file).exists();
            may_be_used || self.uses(file) || more.iter().any(|other| other.file == *file)
        };
        let mut files =
            numbered(&id).map(|name| Path::new(FINDINGS).join(name).join(finding_files::CASE_FILE));
        files.find(|file| !is_taken(file)).expect("endless")
    }
}

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&one_line(&format!(
            "{} is damaged ({}); restore it from a copy, or delete it to start that campaign anew. \
            The files of its findings are still in {FINDINGS}/",
            self.path.display(),
            self.why
        )))
    }
}
