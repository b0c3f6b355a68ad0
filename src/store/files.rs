//! Writing a file whole, and the format version that stored folders carry.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail};

const FORMAT_FILE: &str = "format";
/// The version of output folders and baselines.
const FORMAT: &str = "phidiff 1\n";

/// Whether the folder is marked with the format that this version reads.
///
/// # Errors
/// If it is marked with another.
pub fn check_format(root: &Path) -> Result<bool> {
    let path = root.join(FORMAT_FILE);
    match fs::read_to_string(&path) {
        Ok(format) if format.trim() == FORMAT.trim() => Ok(true),
        Ok(format) if !format.starts_with("phidiff ") => bail!(
            "{} names no format of phidiff's; choose another folder, or if this one is phidiff's, \
            write {:?} into that file",
            path.display(),
            FORMAT.trim()
        ),
        Ok(format) => bail!(
            "{} has the format {:?}, and this phidiff reads {:?}; use a newer phidiff",
            root.display(),
            format.trim(),
            FORMAT.trim()
        ),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn mark_format(root: &Path) -> Result<()> {
    write_whole(&root.join(FORMAT_FILE), FORMAT.as_bytes())
}

/// `name`, `name.2`, `name.3` and so on without end.
pub fn numbered(name: &str) -> impl Iterator<Item = String> {
    std::iter::once(name.to_owned()).chain((2u64..).map(move |copy| format!("{name}.{copy}")))
}

/// Writes a file that a crash or a full disk leaves either complete or as it was.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    // Renaming onto a link or a device, such as /dev/stdout, would replace it.
    if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, contents)
            .with_context(|| format!("cannot write {}", path.display()));
    }
    write_through(folder_of(path), path, contents)
}

/// Like [`write_whole`], with the unfinished file in `staging`.
pub fn write_through(staging: &Path, path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(folder_of(path))?;
        let is_script = contents.starts_with(b"#!");
        let permissions = fs::Permissions::from_mode(if is_script { 0o777 } else { 0o666 });
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(staging)?;
        file.as_file_mut().write_all(contents)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
