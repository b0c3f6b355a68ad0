//! A compiler inside phidiff that kills its process or never returns becomes a finding, and the
//! campaign goes on.
//!
//! This program is the test, and with `AS_COMMAND` set it is the command around such a compiler.

use std::hint::black_box;
use std::process::{Command, ExitCode};
use std::time::Duration;

use phidiff::backends::{Backend, BackendError, BackendSpec, Compiled, Program};
use phidiff::ir::{BinaryOp, Feature, FeatureSet, Op, Target};
use serde_json::Value;

const AS_COMMAND: &str = "PHIDIFF_TEST_AS_COMMAND";
const PATIENT: &str = "PHIDIFF_TEST_PATIENT";
/// Each way to misbehave, with the kind and the symptom of its finding.
const VICES: [(&str, &str, &str); 5] = [
    ("abort", "crash", "SIGABRT"),
    ("exit", "crash", "exit status: 0"),
    ("overflow", "crash", "overflows its stack"),
    ("allocate", "hang", "time or memory"),
    ("loop", "hang", "time or memory"),
];

/// Misbehaves on multiplication, in the way that its configuration names.
struct Vicious(Box<dyn Backend>);

impl Backend for Vicious {
    fn describe(&self) -> String {
        "a vicious compiler".to_owned()
    }

    fn target(&self) -> Target {
        self.0.target()
    }

    fn features(&self) -> FeatureSet {
        Feature::Multiply.into()
    }

    fn default_configs(&self) -> Vec<String> {
        VICES.iter().map(|vice| vice.0.to_owned()).collect()
    }

    fn time_limit(&self) -> Duration {
        Duration::from_millis(if std::env::var_os(PATIENT).is_some() { 100_000 } else { 150 })
    }

    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError> {
        let bodies = programs.iter().flat_map(|program| program.module.bodies());
        let mut insts = bodies.flat_map(|(_, body)| body.insts());
        if insts.any(|inst| matches!(inst.op, Op::Binary { op: BinaryOp::Mul, .. })) {
            match config {
                "abort" => std::process::abort(),
                "exit" => std::process::exit(0),
                "overflow" => _ = recurse(0),
                "allocate" => drop(black_box(vec![1u8; black_box(1 << 60)])),
                "loop" => while black_box(true) {},
                "sleep" => std::thread::sleep(Duration::MAX),
                _ => {}
            }
        }
        self.0.compile(programs, "-O2")
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(false) { depth } else { black_box(recurse(depth + 1)) + 1 }
}

fn command(folder: &std::path::Path, args: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(args).arg("--json").env(AS_COMMAND, "1").current_dir(folder);
    command
}

fn run(folder: &std::path::Path, args: &[&str]) -> Value {
    let output = command(folder, args).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn main() -> ExitCode {
    if std::env::var_os(AS_COMMAND).is_some() {
        return phidiff::main_with(|_| Ok(Box::new(Vicious(BackendSpec::default().open()?))));
    }
    if std::env::args().any(|word| word == "--list") {
        return ExitCode::SUCCESS;
    }
    for (vice, kind, symptom) in VICES {
        let folder = tempfile::tempdir().unwrap();
        let line = ["fuzz", "--seed=0", "--cases=24", "--flags=sober", "--flags", vice];
        let summary = run(folder.path(), &line);
        assert_eq!(
            (&summary["cases"], &summary["compared"]),
            (&24.into(), &24.into()),
            "{summary}"
        );
        let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{summary}") };
        assert_eq!(finding["kind"], kind);
        assert_eq!(finding["configs"], serde_json::json!([vice]));
        assert!(finding["symptom"].as_str().unwrap().contains(symptom), "{finding}");
        assert!(finding["instructions"].as_u64().unwrap() <= 4, "{finding}");

        let replayed = run(folder.path(), &["check", finding["file"].as_str().unwrap()]);
        assert_eq!(replayed["findings"][0]["id"], finding["id"]);
        println!("test {vice} ... ok");
    }
    a_drawn_seed_outlives_a_worker();
    the_time_ends_a_run_whose_compiler_sleeps_inside_it();
    ExitCode::SUCCESS
}

fn a_drawn_seed_outlives_a_worker() {
    let folder = tempfile::tempdir().unwrap();
    let line = ["fuzz", "--cases=1000", "--stop-at-first", "--no-reduce", "--flags=abort"];
    let output = command(folder.path(), &line).output().unwrap();
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(summary["findings"][0]["kind"], "crash");
    let log = String::from_utf8_lossy(&output.stderr);
    assert_eq!(log.matches("--seed ").count(), 1, "{log}");
    assert!(log.contains(&format!("--seed {}`", summary["seed"])), "{log}");
    assert_eq!(folder.path().join("phidiff-out/campaigns").read_dir().unwrap().count(), 1);
    println!("test drawn seed ... ok");
}

fn the_time_ends_a_run_whose_compiler_sleeps_inside_it() {
    let (folder, start) = (tempfile::tempdir().unwrap(), std::time::Instant::now());
    let mut fuzz = command(folder.path(), &["fuzz", "--seed=0", "--time=5s", "--flags=sleep"]);
    let output = fuzz.env(PATIENT, "1").output().unwrap();
    assert!(start.elapsed() < Duration::from_secs(40));
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(summary["findings"], serde_json::json!([]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the compiler may hang"));
    println!("test sleep ... ok");
}
