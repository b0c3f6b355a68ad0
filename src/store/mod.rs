//! The output folder: campaigns, and the files of their findings.
//!
//! ```text
//! format                the format's version
//! campaigns/KEY.json    one campaign's settings, checkpoint and findings
//! findings/ID/          one finding's files
//! checked/ID.HASH/      the same, for findings in users' files
//! pending/KEY/          failing cases that are being reduced
//! incidents/            cases that broke an executor, or that could not be loaded
//! ```
//!
//! Every file appears whole or not at all, and a finding's files are in place before a campaign
//! names them. A process that dies at any moment so leaves a folder that can be resumed.

pub mod evidence;
mod files;

use std::fs::{self, File, TryLockError};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
pub use files::{check_format, mark_format, numbered, write_whole};
use phidiff_backends::Attachment;

use crate::campaign::Record;
use crate::finding::Finding;

const CAMPAIGNS: &str = "campaigns";
const FINDINGS: &str = "findings";
/// Where files are written before they get their names.
const STAGING: &str = ".staging";

/// An output folder, which no other process may write while this lives.
pub struct Store {
    root: PathBuf,
    _lock: File,
}

impl Store {
    pub fn open(root: &Path) -> Result<Self> {
        let cannot = || format!("cannot use the folder {}", root.display());
        fs::create_dir_all(root).with_context(cannot)?;
        let has_format = check_format(root)?;
        let store = Self { root: root.to_owned(), _lock: lock(root).with_context(cannot)? };
        store.remove(Path::new(STAGING))?;
        fs::create_dir(root.join(STAGING)).with_context(cannot)?;
        if !has_format {
            mark_format(root)?;
        }
        Ok(store)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Writes a file, named from the folder's root.
    pub fn write(&self, path: &Path, contents: &[u8]) -> Result<()> {
        files::write_through(&self.root.join(STAGING), &self.root.join(path), contents)
    }

    /// Removes a folder within, if it is there.
    pub fn remove(&self, folder: &Path) -> Result<()> {
        let path = self.root.join(folder);
        match fs::remove_dir_all(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            result => result.with_context(|| format!("cannot remove {}", path.display())),
        }
    }

    pub fn save_record(&self, record: &Record) -> Result<()> {
        let path = Path::new(CAMPAIGNS).join(format!("{}.json", record.identity.key()));
        self.write(&path, &serde_json::to_vec(record)?)
    }

    /// A name for a finding's case file that none of `others` has.
    pub fn free_case_file<'a>(
        id: &str,
        others: impl Iterator<Item = &'a Finding> + Clone,
    ) -> PathBuf {
        let id = id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let mut files =
            numbered(&id).map(|name| Path::new(FINDINGS).join(name).join(evidence::CASE_FILE));
        files.find(|file| others.clone().all(|other| other.file != *file)).expect("endless")
    }

    /// Writes files beside a finding's case file.
    pub fn save_evidence(&self, case_file: &Path, files: &[Attachment]) -> Result<()> {
        files.iter().try_for_each(|file| {
            self.write(&case_file.with_file_name(&file.name), file.contents.as_bytes())
        })
    }

    pub fn remove_evidence(&self, case_file: &Path) -> Result<()> {
        case_file.parent().map_or(Ok(()), |folder| self.remove(folder))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let _ = self.remove(Path::new(STAGING));
    }
}

fn lock(root: &Path) -> Result<File> {
    let file = File::create(root.join(".lock"))?;
    // The worker of a command that was just killed takes a moment to follow it.
    for _ in 0..50 {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
    bail!("it is in use by another running campaign; wait for that one, or choose another --out")
}

/// The campaigns of an output folder, in the order of their keys. The folder may be in use.
pub fn read_records(root: &Path) -> Result<Vec<Record>> {
    ensure!(check_format(root)?, "{} is not the output folder of a campaign", root.display());
    let mut paths = Vec::new();
    if root.join(CAMPAIGNS).exists() {
        for entry in fs::read_dir(root.join(CAMPAIGNS))? {
            paths.push(entry?.path());
        }
    }
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    let read = |path| read_record(path).with_context(|| format!("cannot read {}", path.display()));
    paths.iter().map(PathBuf::as_path).map(read).collect()
}

fn read_record(path: &Path) -> Result<Record> {
    let record: Record = serde_json::from_slice(&fs::read(path)?)?;
    // The folder may come from a stranger, and these paths are read, copied and removed.
    for finding in &record.findings {
        let parts: Vec<_> = finding.file.components().collect();
        let inside = matches!(parts[..], [Component::Normal(top), Component::Normal(_), Component::Normal(_)] if top == FINDINGS);
        ensure!(inside, "the file of finding {} lies outside {FINDINGS}/", finding.bug.id);
        ensure!(!finding.configs.is_empty(), "finding {} has no configuration", finding.bug.id);
    }
    Ok(record)
}
