//! Checked instructions per CPU-second for every back end and executor, against the yardstick of
//! `llvm-stress | llc` in the same run: `cargo bench --bench throughput [-- SECONDS]`.

mod support;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{getpid, set_child_subreaper};
use serde_json::Value;
use support::children_cpu;

const SUBJECTS: &[&str] = &[
    "--backend builtin",
    "--backend builtin --exec native",
    "--backend cranelift --target x86-64",
    "--backend cranelift --target x86-64 --exec native",
    "--backend cranelift --target aarch64",
    "--backend cranelift --target riscv64",
    "--backend llvm --target x86-64",
    "--backend llvm --target x86-64 --exec native",
    "--backend llvm --target aarch64",
];
const STAGES: [&str; 3] = ["generate", "compile", "execute"];

fn main() -> Result<()> {
    let seconds = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(8);
    // Processes that outlive their parent then count towards this one's children.
    set_child_subreaper(Some(getpid()))?;

    let (instructions, cpu) = children_cpu(|| yardstick(Duration::from_secs(seconds)))?;
    let yardstick = instructions as f64 / cpu;
    let stages: String = STAGES.iter().map(|stage| format!("{stage:>10}")).collect();
    println!("{:50} {:>12} {:>7}{stages}{:>10}", "", "per CPU-s", "ratio", "other");
    println!("{:50} {yardstick:>12.0} {:>7.1}", "llvm-stress-22 | llc-22 -O2", 1.0);
    for subject in SUBJECTS {
        let (summary, cpu) = children_cpu(|| campaign(subject, 1, seconds))?;
        let rate = number(&summary["checked_instructions"]) / cpu;
        let timing = &summary["timing"];
        let shares =
            STAGES.map(|stage| number(&timing["stages"][stage]) / number(&timing["seconds"]));
        let other = 1.0 - shares.iter().sum::<f64>();
        let shares: String =
            shares.iter().chain([&other]).map(|share| format!("{:>9.0}%", 100.0 * share)).collect();
        println!("{subject:50} {rate:>12.0} {:>7.1}{shares}", rate / yardstick);
    }

    for subject in &SUBJECTS[..2] {
        let speed = |jobs| -> Result<f64> {
            let start = Instant::now();
            let checked = number(&campaign(subject, jobs, seconds)?["checked_instructions"]);
            Ok(checked / start.elapsed().as_secs_f64())
        };
        println!(
            "{subject}: two jobs give {:.2} times the throughput of one",
            speed(2)? / speed(1)?
        );
    }
    Ok(())
}

/// The IR instructions that the pair got through, with new processes for each seed.
fn yardstick(time: Duration) -> Result<usize> {
    let start = Instant::now();
    let mut instructions = 0;
    for seed in (0..).take_while(|_| start.elapsed() < time) {
        let stress =
            Command::new("llvm-stress-22").args(["-size=100", &format!("-seed={seed}")]).output();
        let text = String::from_utf8(stress.context("this benchmark needs llvm-22")?.stdout)?;
        instructions += text.lines().filter(|line| line.starts_with("  ")).count();
        let mut llc = Command::new("llc-22")
            .args(["-O2", "-filetype=obj"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        llc.stdin.take().context("no pipe")?.write_all(text.as_bytes())?;
        llc.wait()?;
    }
    Ok(instructions)
}

/// Reduction is left out, since its share depends on how many bugs the compiler has left.
fn campaign(subject: &str, jobs: usize, seconds: u64) -> Result<Value> {
    let folder = tempfile::tempdir()?;
    let output = Command::new(env!("CARGO_BIN_EXE_phidiff"))
        .args(["fuzz", "--json", "--stats", "--no-reduce", "--seed=0"])
        .args([format!("--jobs={jobs}"), format!("--time={seconds}s")])
        .args(subject.split(' '))
        .current_dir(folder.path())
        .output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{subject}: {errors}");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("the summary has this number")
}
