//! `phidiff reduce` against `llvm-reduce-22`.
//!
//! llvm-reduce gets the case with only its failing call, and this benchmark as its script. The
//! script asks what phidiff's reducer asks: the call is conclusive, and the same flags give a
//! symptom of the same kind.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use phidiff::backends::{BackendKind, BackendOptions, BackendSpec};
use phidiff::ir::{Case, Parsed, parse};
use phidiff::oracle::Reference;
use phidiff::tester::{Symptom, Tester};

use crate::phidiff;
use crate::support::children_cpu;

pub const INTERESTINGNESS: &str = "interestingness";

pub fn compare(files: &[String]) -> Result<()> {
    println!(
        "instructions | phidiff: instructions, CPU-s | llvm-reduce: instructions, CPU-s | ratio"
    );
    for file in files {
        let (folder, file) = (tempfile::tempdir()?, std::fs::canonicalize(file)?);
        let (ours, our_seconds) =
            phidiff(folder.path(), &format!("reduce {} -o ours.ll", file.display()))?;
        let parsed = parse(&std::fs::read_to_string(&file)?)?;
        let (theirs, their_seconds) = children_cpu(|| llvm_reduce(&parsed, folder.path()))?;
        let (before, after) = (parsed.case.module.instruction_count(), &ours["instructions"]);
        let (ratio, id) = (their_seconds / our_seconds, &ours["id"]);
        println!(
            "{before:4} | {after:3} {our_seconds:6.1} | {theirs:3} {their_seconds:6.1} | {ratio:5.1}  {id}"
        );
    }
    Ok(())
}

/// The instructions that llvm-reduce leaves.
fn llvm_reduce(parsed: &Parsed, folder: &Path) -> Result<usize> {
    let Some(Symptom::Machine(difference)) = symptoms(parsed)?.into_iter().next() else {
        anyhow::bail!("the file shows no wrong code");
    };
    let case =
        Case { calls: vec![parsed.case.calls[difference.call].clone()], ..parsed.case.clone() };
    let (target, flags) = (&parsed.header.target, &parsed.header.flags[0].value);
    let target = target.as_ref().context("the file names no target")?.value;
    std::fs::write(
        folder.join("header"),
        format!("; target: {target}\n; flags: {flags}\n{}", case.header()),
    )?;
    std::fs::write(folder.join("case.ll"), case.module.to_string())?;
    let output = Command::new("llvm-reduce-22")
        .arg(format!("--test={}", std::env::current_exe()?.display()))
        .args([INTERESTINGNESS, "header"].map(|word| format!("--test-arg={word}")))
        .args(["case.ll", "-o", "theirs.ll"])
        .current_dir(folder)
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(parse(&std::fs::read_to_string(folder.join("theirs.ll"))?)?.case.module.instruction_count())
}

/// Succeeds if the files, one after the other, make a case that shows wrong code.
pub fn interestingness(files: &[String]) -> Result<()> {
    let text = files.iter().map(std::fs::read_to_string).collect::<Result<String, _>>()?;
    let is_wrong = |symptom: &Symptom| matches!(symptom, Symptom::Machine(_));
    ensure!(symptoms(&parse(&text)?)?.iter().any(is_wrong), "the candidate passes");
    Ok(())
}

fn symptoms(parsed: &Parsed) -> Result<Vec<Symptom>> {
    let target = parsed.header.target.as_ref().context("the file names no target")?.value;
    let reference = Reference::new(&parsed.case, target)?;
    ensure!(reference.conclusive().next().is_some(), "no call is conclusive");
    let tester = Tester::open(&BackendSpec {
        backend: BackendOptions::default().select(BackendKind::Llvm),
        target: Some(target),
        ..Default::default()
    })?;
    let flags = &parsed.header.flags.first().context("the file names no flags")?.value;
    Ok(tester.test(&[(&reference).into()], flags)?.remove(0).symptoms)
}
