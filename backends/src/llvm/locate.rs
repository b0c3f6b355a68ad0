//! Finds an `llc`, and learns its version.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use phidiff_ir::{OLDEST_LLVM, Target};

use super::target::LlvmTarget;
use crate::BackendError;
use crate::external::{self, RunHistory};
use crate::subprocess;

const INSTALL: &str =
    "install one (on Debian or Ubuntu: apt install llvm-22) or name one with --llc";

pub struct Llc {
    pub path: PathBuf,
    /// As the user would type it.
    pub name: String,
    /// Such as `22.1.8`.
    pub version: String,
    pub major: u32,
}

/// The `llc` that the user named, or else the newest on `PATH`.
pub fn locate(
    named: Option<&Path>,
    target: Target,
    history: &RunHistory,
) -> Result<Llc, BackendError> {
    let examine = |name: &Path| examine(name, target, history);
    if let Some(name) = named {
        return examine(name);
    }
    let numbered = newest_numbered();
    let plain = which::which("llc").is_ok().then(|| examine("llc".as_ref()));
    match (numbered, plain) {
        (Some((major, _)), Some(Ok(plain))) if plain.major > major => Ok(plain),
        (Some((_, name)), _) => examine(name.as_ref()),
        (None, Some(plain)) => plain,
        (None, None) => Err(BackendError(format!("there is no llc on PATH: {INSTALL}"))),
    }
}

/// The greatest N for which `llc-N` is on `PATH`, and that name.
fn newest_numbered() -> Option<(u32, String)> {
    let path = std::env::var_os("PATH")?;
    let entries = std::env::split_paths(&path).flat_map(std::fs::read_dir).flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let numbered = names.filter_map(|name| Some((name.strip_prefix("llc-")?.parse().ok()?, name)));
    numbered.filter(|(_, name)| which::which(name).is_ok()).max()
}

fn examine(name: &Path, target: Target, history: &RunHistory) -> Result<Llc, BackendError> {
    let refuse = |why: &str| BackendError(format!("{} {why}: {INSTALL}", name.display()));
    let path = which::which(name).map_err(|_| refuse("is not a program that can be found"))?;
    let ask = || {
        subprocess::run(Command::new(&path).arg("--version"), b"", Duration::from_secs(30).into())
    };
    let banner = external::retry(history, "", ask, |finished| !finished.output.is_empty())
        .map_err(|error| refuse(&format!("cannot be run ({error})")))?;
    let banner = String::from_utf8_lossy(&banner.output);
    let version =
        banner.split("LLVM version ").nth(1).and_then(|rest| rest.split_whitespace().next());
    let major = version.and_then(|version| version.split('.').next()?.parse().ok());
    let (Some(version), Some(major)) = (version, major) else {
        return Err(refuse("is no llc, since --version names no LLVM version"));
    };
    if major < OLDEST_LLVM {
        return Err(refuse(&format!(
            "is of LLVM {version}, which is too old: phidiff needs {OLDEST_LLVM} or later"
        )));
    }
    let registered = LlvmTarget::of(target).registered_name;
    let targets = banner.split_once("Registered Targets:").map(|(_, targets)| targets);
    if targets.is_some_and(|targets| !targets.split_whitespace().any(|word| word == registered)) {
        return Err(refuse(&format!("was built without {target}")));
    }
    Ok(Llc { path, name: name.display().to_string(), version: version.to_owned(), major })
}
