//! Reduction and triage, measured on the built-in compiler's planted faults.

use std::path::Path;

use anyhow::{Context, Result};
use phidiff::compiler::FaultSet;
use serde_json::Value;

use crate::phidiff;

const CASES: u32 = 5000;
const GATE_CASES: u32 = 2000;
const SPEED_CASES: u32 = 1000;
/// Only unicorn has a rival thread. For the other faults, the faster executor gives the same verdicts.
const NEED_UNICORN: [&str; 2] = ["lock-prefix-dropped", "retry-operand-clobbered"];
const FREQUENT: [&str; 3] = ["narrow-sdiv-extension", "live-loop-one-pass", "sext-i1-as-byte"];

fn all_faults() -> Vec<String> {
    FaultSet::all().iter().map(|fault| fault.to_string()).collect()
}

/// The options that plant `faults`, with an executor that can show all of `shown`.
fn planting(faults: &[String], shown: &[String]) -> String {
    let needs_unicorn = shown.iter().any(|fault| NEED_UNICORN.contains(&fault.as_str()));
    let exec = if needs_unicorn { "--exec unicorn" } else { "--exec native" };
    if faults.is_empty() { exec.into() } else { format!("{exec} --plant {}", faults.join(",")) }
}

fn list<'a>(summary: &'a Value, name: &str) -> &'a [Value] {
    summary[name].as_array().map_or(&[], Vec::as_slice)
}

fn file(finding: &Value) -> &str {
    finding["file"].as_str().unwrap_or_default()
}

/// Whether a finding's case fails with just these faults planted.
fn fails(folder: &Path, finding: &Value, faults: &[String]) -> Result<bool> {
    let line = format!("check {} {}", file(finding), planting(faults, faults));
    Ok(!list(&phidiff(folder, &line)?.0, "findings").is_empty())
}

fn percentile(mut numbers: Vec<f64>, percent: usize) -> f64 {
    numbers.sort_by(f64::total_cmp);
    numbers[(numbers.len() * percent).div_ceil(100) - 1]
}

pub fn single(names: &[String]) -> Result<()> {
    let faults = if names.is_empty() { all_faults() } else { names.to_vec() };
    let (mut counts, mut sizes, mut times) = (Vec::new(), Vec::new(), Vec::new());
    println!("{:28} findings   hits  before  after  CPU-s  faithful", "fault");
    for fault in faults.chunks(1) {
        let folder = tempfile::tempdir()?;
        let folder = folder.path();
        let (summary, _) =
            phidiff(folder, &format!("fuzz --seed 0 --cases {CASES} {}", planting(fault, fault)))?;
        let findings = list(&summary, "findings");
        let first = findings.first().with_context(|| format!("{} was not found", fault[0]))?;
        let original = folder.join(file(first)).with_file_name("original.ll");
        let before = phidiff::ir::parse(&std::fs::read_to_string(&original)?)?
            .case
            .module
            .instruction_count();
        let line = format!("reduce {} -o reduced.ll --plant {}", original.display(), fault[0]);
        let (reduced, seconds) = phidiff(folder, &line)?;
        let is_faithful = fails(folder, &reduced, fault)? && !fails(folder, &reduced, &[])?;
        let hits: u64 = findings.iter().filter_map(|finding| finding["hits"].as_u64()).sum();
        let (count, after) = (findings.len(), reduced["instructions"].as_f64().unwrap_or(f64::NAN));
        println!(
            "{:28} {count:8} {hits:6} {before:7} {after:6} {seconds:6.2}  {is_faithful}",
            fault[0]
        );
        counts.push(count as f64);
        sizes.push(after);
        times.push(seconds);
    }
    for (name, numbers) in [("findings", counts), ("instructions", sizes), ("CPU-seconds", times)] {
        let [median, ninth, most] =
            [50, 90, 100].map(|percent| percentile(numbers.clone(), percent));
        println!("{name}: median {median}, nine in ten at most {ninth}, all at most {most}");
    }
    Ok(())
}

/// Shares all faults out at random among campaigns of five.
pub fn five() -> Result<()> {
    let mut faults = all_faults();
    fastrand::Rng::with_seed(5).shuffle(&mut faults);
    for group in faults.chunks(5) {
        let folder = tempfile::tempdir()?;
        let line = format!("fuzz --seed 0 --cases {CASES} {}", planting(group, group));
        let (summary, seconds) = phidiff(folder.path(), &line)?;
        let (findings, mut represented) = (list(&summary, "findings"), 0);
        for fault in group.chunks(1) {
            let shown = findings.iter().map(|finding| fails(folder.path(), finding, fault));
            represented += usize::from(shown.collect::<Result<Vec<_>>>()?.contains(&true));
        }
        let (count, names) = (findings.len(), group.join(","));
        println!("{represented} of 5 in {count} findings, {seconds:.0} CPU-s: {names}");
    }
    Ok(())
}

pub fn speed(names: &[String]) -> Result<()> {
    let faults = if names.is_empty() { FREQUENT.map(String::from).into() } else { names.to_vec() };
    for exec in ["unicorn", "native"] {
        let run = |options: &str| {
            let line = format!("fuzz --seed 0 --cases {SPEED_CASES} --exec {exec} {options}");
            phidiff(tempfile::tempdir()?.path(), &line)
        };
        let (_, clean) = run("")?;
        for fault in &faults {
            let (summary, seconds) = run(&format!("--plant {fault}"))?;
            let hits: f64 =
                list(&summary, "findings").iter().filter_map(|it| it["hits"].as_f64()).sum();
            let (share, kept) = (100.0 * hits / f64::from(SPEED_CASES), 100.0 * clean / seconds);
            println!(
                "{exec:8} {fault:28} hits {share:3.0}% of the cases, keeps {kept:3.0}% of the speed"
            );
        }
    }
    Ok(())
}

pub fn gate() -> Result<()> {
    let (mut faults, mut random, mut passed) = (all_faults(), fastrand::Rng::with_seed(20), 0);
    for number in 0..20 {
        random.shuffle(&mut faults);
        let trouble = gate_pair(&faults[..2], 10 * number)?;
        println!("{:28} {:28} {}", faults[0], faults[1], trouble.unwrap_or("ok"));
        passed += usize::from(trouble.is_none());
    }
    println!("{passed} of 20 pairs");
    Ok(())
}

/// What goes wrong when the first of two faults is accepted, with a new seed for each run.
fn gate_pair(pair: &[String], seed: u64) -> Result<Option<&'static str>> {
    let (folder, (first, second)) = (tempfile::tempdir()?, pair.split_at(1));
    let gate = |run: u64, cases: u32, options: String| {
        let line = format!("gate --baseline known --cases {cases} --seed {} {options}", seed + run);
        Ok::<_, anyhow::Error>(phidiff(folder.path(), &line)?.0)
    };
    gate(0, GATE_CASES, planting(first, first) + " --accept")?;
    if !list(&gate(1, GATE_CASES, planting(first, first))?, "findings").is_empty() {
        return Ok(Some("the accepted fault is reported as new"));
    }
    let both = gate(2, GATE_CASES, planting(pair, pair))?;
    for finding in list(&both, "findings") {
        if !fails(folder.path(), finding, second)? {
            return Ok(Some("a new finding is not the second fault's"));
        }
    }
    let neither = gate(3, 100, planting(&[], first))?;
    let is_fixed = !list(&neither, "fixed").is_empty() && list(&neither, "known").is_empty();
    Ok(if list(&both, "findings").is_empty() {
        Some("the second fault is not reported")
    } else {
        (!is_fixed || !list(&neither, "findings").is_empty()).then_some("the fix is not reported")
    })
}
