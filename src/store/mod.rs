//! The output folder: campaigns, and the files of their findings.
//!
//! ```text
//! format                the format's version
//! campaigns/KEY.json    one campaign's settings, checkpoint and findings
//! findings/ID/          one finding's files
//! checked/ID.HASH/      the same, for findings in users' files
//! pending/KEY/          failing cases that are being reduced, and the journal of their tests
//! incidents/            cases that broke an executor or could not be loaded, and the input of
//!                       compiler runs that failed once
//! ```
//!
//! Every file appears whole or not at all, and a finding's files are in place before a campaign
//! names them. A process that dies at any moment so leaves a folder that can be resumed.

mod bug_report;
mod campaigns;
mod files;
mod finding;
pub mod finding_files;
pub mod incidents;
pub mod record;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use campaigns::{Campaigns, read_campaigns};
pub use files::{check_format, mark_format, numbered, write_whole};
pub use finding::{Finding, FindingJson};
use phidiff_backends::Attachment;

use self::record::CampaignRecord;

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

    pub fn save_record(&self, record: &CampaignRecord) -> Result<()> {
        let path = Path::new(CAMPAIGNS).join(format!("{}.json", record.key));
        self.write(&path, &serde_json::to_vec(record)?)
    }

    /// Writes files beside a finding's case file.
    pub fn save_finding_files(&self, case_file: &Path, files: &[Attachment]) -> Result<()> {
        files.iter().try_for_each(|file| {
            self.write(&case_file.with_file_name(&file.name), file.contents.as_bytes())
        })
    }

    /// Copies any file to `to`, which is named from the folder's root.
    pub fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        self.write(to, &fs::read(from).with_context(|| format!("cannot read {}", from.display()))?)
    }

    /// Copies the files beside any case file to stand beside `to`.
    pub fn copy_finding_files(&self, case_file: &Path, to: &Path) -> Result<()> {
        let folder = case_file.parent().map(PathBuf::from).unwrap_or_default();
        let cannot = || format!("cannot read {}", folder.display());
        for entry in fs::read_dir(&folder).with_context(cannot)? {
            let entry = entry.with_context(cannot)?;
            if entry.file_type()?.is_file() {
                self.copy(&entry.path(), &to.with_file_name(entry.file_name()))?;
            }
        }
        Ok(())
    }

    pub fn remove_finding_files(&self, case_file: &Path) -> Result<()> {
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
