//! `phidiff bugs`: the plantable faults, and how soon campaigns find them.

use std::process::Command;

use anyhow::{Context, Result};
use phidiff_compiler::{Fault, FaultSet};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::Status;
use crate::cli::args::Bugs;
use crate::console;
use crate::process::THIS_PROGRAM;

/// What it took one campaign to find a fault.
#[derive(Clone, Copy)]
struct Discovery {
    cases: u64,
    seconds: f64,
}

/// A median is absent where most seeds missed the fault.
#[derive(Serialize)]
struct Score {
    name: String,
    found: usize,
    /// For each seed, the cases up to and including the first failing one.
    cases: Vec<Option<u64>>,
    median_cases: Option<u64>,
    median_seconds: Option<f64>,
}

pub fn run(args: &Bugs) -> Result<Status> {
    let faults =
        FaultSet::all().iter().filter(|fault| args.plant.is_empty() || args.plant.contains(fault));
    let faults: Vec<_> = faults.collect();
    if !args.score {
        return list(&faults, args.common.json);
    }
    let scores: Vec<_> =
        faults.par_iter().map(|fault| score(*fault, args)).collect::<Result<_>>()?;
    let median_cases = median(scores.iter().map(|score| score.median_cases));
    let seeds = args.seeds.get();
    if args.common.json {
        console::print_json(
            &json!({ "seeds": seeds, "median_cases": median_cases, "faults": scores }),
        )?;
    } else {
        console::print(table(&scores, seeds, median_cases))?;
    }
    let missed = scores.iter().filter(|score| score.found < seeds).count();
    let trouble = format!("{} escaped on some seed", console::count(missed, "fault"));
    Ok(Status::conclude(false, (missed > 0).then_some(trouble)))
}

fn list(faults: &[Fault], as_json: bool) -> Result<Status> {
    if as_json {
        let entry = |fault: &Fault| json!({ "name": fault.to_string(), "description": fault.description() });
        console::print_json(&json!({ "faults": faults.iter().map(entry).collect::<Vec<_>>() }))?;
    } else {
        let line = |fault: &Fault| format!("{fault:28} {}\n", fault.description());
        console::print(faults.iter().map(line).collect::<String>())?;
    }
    Ok(Status::Clean)
}

fn score(fault: Fault, args: &Bugs) -> Result<Score> {
    let seeds = (0..args.seeds.get() as u64).map(|offset| args.seed.wrapping_add(offset));
    let discoveries: Vec<_> = seeds.map(|seed| hunt(fault, seed, args)).collect::<Result<_>>()?;
    let cases: Vec<_> = discoveries.iter().map(|found| found.map(|found| found.cases)).collect();
    Ok(Score {
        name: fault.to_string(),
        found: discoveries.iter().flatten().count(),
        median_cases: median(cases.iter().copied()),
        median_seconds: median(discoveries.iter().map(|found| found.map(|found| found.seconds))),
        cases,
    })
}

/// Runs the very campaign that a user would, in an empty folder so that no settings file applies.
fn hunt(fault: Fault, seed: u64, args: &Bugs) -> Result<Option<Discovery>> {
    let folder = tempfile::tempdir()?;
    let output = Command::new(THIS_PROGRAM)
        .args(["fuzz", "--jobs=1", "--stop-at-first", "--no-reduce", "--stats", "--json"])
        .args([format!("--plant={fault}"), format!("--exec={}", args.exec)])
        .args([format!("--seed={seed}"), format!("--cases={}", args.cases)])
        .current_dir(folder.path())
        .output()?;
    let summary: Value = serde_json::from_slice(&output.stdout)
        .ok()
        .filter(|_| output.status.code() != Some(Status::Trouble as i32))
        .with_context(|| format!("{fault}: {}", String::from_utf8_lossy(&output.stderr).trim()))?;
    let first_case = summary["findings"][0]["first_case"].as_u64();
    let seconds = summary["timing"]["first_finding_seconds"].as_f64();
    Ok(first_case.zip(seconds).map(|(case, seconds)| Discovery { cases: case + 1, seconds }))
}

/// The upper median, where an absent value counts as larger than any other.
fn median<T: PartialOrd + Copy>(values: impl ExactSizeIterator<Item = Option<T>>) -> Option<T> {
    let middle = values.len() / 2;
    let mut present: Vec<T> = values.flatten().collect();
    present.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    present.get(middle).copied()
}

fn table(scores: &[Score], seeds: usize, median_cases: Option<u64>) -> String {
    let shown = |cases: Option<u64>| cases.map_or("-".to_owned(), |cases| cases.to_string());
    let row = |name: &str, found: &str, median: &str, worst: &str, seconds: &str| {
        format!("{name:28} {found:>6} {median:>13} {worst:>11} {seconds:>15}\n")
    };
    let mut text = row("fault", "found", "median cases", "most cases", "median seconds");
    for score in scores {
        let worst = score.cases.iter().try_fold(0, |most, cases| Some(most.max((*cases)?)));
        let seconds =
            score.median_seconds.map_or("-".to_owned(), |seconds| format!("{seconds:.2}"));
        let found = format!("{}/{seeds}", score.found);
        text += &row(&score.name, &found, &shown(score.median_cases), &shown(worst), &seconds);
    }
    text + &format!("the median fault takes {} cases\n", shown(median_cases))
}
