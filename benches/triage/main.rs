//! The figures of `docs/reduction.md`: `cargo bench --bench triage -- PART [ARGUMENTS]`.
//!
//! - `single [FAULT...]`: findings, sizes and reduction times, with one fault planted at a time.
//! - `five`: findings with five faults planted at once.
//! - `speed [FAULT...]`: a campaign's speed with a frequent fault, against a clean one's.
//! - `gate`: whether the gate tells the faults of random pairs apart.
//! - `llvm FILE...`: `phidiff reduce` against `llvm-reduce-22`, on findings' `original.ll`.

mod llvm;
mod planted;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use rustix::process::{getpid, set_child_subreaper};
use serde_json::Value;

fn main() -> Result<()> {
    // Processes that outlive their parent then count towards this one's children.
    set_child_subreaper(Some(getpid()))?;
    let args: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let (part, rest) = args.split_first().map_or(("single", &[][..]), |(part, rest)| (part, rest));
    match part {
        "single" => planted::single(rest),
        "five" => planted::five(),
        "speed" => planted::speed(rest),
        "gate" => planted::gate(),
        "llvm" => llvm::compare(rest),
        llvm::INTERESTINGNESS => llvm::interestingness(rest),
        other => bail!("`{other}` is none of single, five, speed, gate and llvm"),
    }
}

/// Runs the command in `folder` on one thread, and gives its JSON and its CPU-seconds.
fn phidiff(folder: &Path, line: &str) -> Result<(Value, f64)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_phidiff"));
    command.args(shlex::split(line).context("bad quoting")?).args(["--json", "--jobs=1"]);
    let (output, seconds) = support::children_cpu(|| Ok(command.current_dir(folder).output()?))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    Ok((
        serde_json::from_slice(&output.stdout).with_context(|| format!("{line}: {errors}"))?,
        seconds,
    ))
}
