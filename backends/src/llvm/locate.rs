//! Finds an `llc`, and learns its version.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use phidiff_ir::{NEWEST_LLVM, OLDEST_LLVM, Target};

use crate::BackendError;
use crate::outside::process;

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
pub fn locate(named: Option<&Path>, target: Target) -> Result<Llc, BackendError> {
    if let Some(name) = named {
        return examine(name, target);
    }
    let mut numbered =
        (OLDEST_LLVM..=NEWEST_LLVM).rev().map(|major| (major, format!("llc-{major}")));
    let numbered = numbered.find(|(_, name)| which::which(name).is_ok());
    let plain = which::which("llc").is_ok().then(|| examine("llc".as_ref(), target));
    match (numbered, plain) {
        (Some((major, _)), Some(Ok(plain))) if plain.major > major => Ok(plain),
        (Some((_, name)), _) => examine(name.as_ref(), target),
        (None, Some(plain)) => plain,
        (None, None) => Err(BackendError(format!("there is no llc on PATH: {INSTALL}"))),
    }
}

fn examine(name: &Path, target: Target) -> Result<Llc, BackendError> {
    let refuse = |why: &str| BackendError(format!("{} {why}: {INSTALL}", name.display()));
    let path = which::which(name).map_err(|_| refuse("is not a program that can be found"))?;
    let banner =
        process::run(Command::new(&path).arg("--version"), b"", Duration::from_secs(30).into())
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
    let registered = if target == Target::X86_32 { "x86".to_owned() } else { target.to_string() };
    let targets = banner.split_once("Registered Targets:").map(|(_, targets)| targets);
    if targets.is_some_and(|targets| !targets.split_whitespace().any(|word| word == registered)) {
        return Err(refuse(&format!("was built without {target}")));
    }
    Ok(Llc { path, name: name.display().to_string(), version: version.to_owned(), major })
}
