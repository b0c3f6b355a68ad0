//! The `incidents/` folder: the inputs of compiler runs that failed and then succeeded, and the
//! cases that were lost to an executor or an error.

use std::fmt::Display;
use std::path::Path;

use anyhow::Result;
use phidiff_backends::Incident;
use xxhash_rust::xxh3::xxh3_64;

use super::{finding_files, numbered, write_whole};
use crate::console::one_line;
use crate::tester::{Origin, Tester};

pub const FOLDER: &str = "incidents";
/// A broken machine can fail on every case, and a few show the fault as well as all.
pub const MAX_SAVED: u64 = 100;

/// An incident's file: what happened, and the case that it happened on.
pub fn text(origin: &Origin, config: &str, what: &str, case: &impl Display) -> String {
    format!("; {}\n{}", one_line(what), finding_files::case_text(origin, config, case))
}

/// Saves the compiler's new incidents in the output folder `root`, and counts them.
pub fn collect(tester: &Tester, root: &Path) -> Result<u64> {
    let (incidents, folder) = (tester.backend().take_incidents(), root.join(FOLDER));
    for Incident { config, what, input } in &incidents {
        if folder.read_dir().is_ok_and(|saved| saved.count() as u64 >= MAX_SAVED) {
            break;
        }
        let text = text(&Origin::of(tester), config, what, input);
        let name = format!("compiler-{:012x}", xxh3_64(text.as_bytes()) >> 16);
        let mut paths = numbered(&name).map(|name| folder.join(name + ".ll"));
        write_whole(&paths.find(|path| !path.exists()).expect("endless"), text.as_bytes())?;
    }
    Ok(incidents.len() as u64)
}
