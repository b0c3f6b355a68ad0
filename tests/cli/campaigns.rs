//! `fuzz` and `merge`: determinism, resuming, signals and shards.

use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{FREQUENT_FAULT, OTHER_FAULT, Ran, Sandbox, field};

fn planted(rest: &str) -> String {
    format!("fuzz --plant {FREQUENT_FAULT},{OTHER_FAULT} --json {rest}")
}

/// Starts a campaign, and returns once it has stored some cases.
fn start(sandbox: &Sandbox, line: &str) -> Child {
    let mut command = sandbox.command(line);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while sandbox.records("phidiff-out").iter().all(|record| record["tally"]["cases"] == 0) {
        assert!(child.try_wait().unwrap().is_none(), "the campaign did not start");
        std::thread::sleep(Duration::from_millis(10));
    }
    child
}

#[test]
fn a_clean_campaign_compares_nearly_all_its_cases_and_finds_nothing() {
    let summary = Sandbox::new().run("fuzz --cases 600 --seed 11 --json").exits(0).json();
    assert_eq!(summary["cases"], 600);
    assert!(summary["compared"].as_u64().unwrap() >= 594);
    assert!(summary["executed_share"].as_f64().unwrap() >= 0.8);
    assert!(summary["checked_instructions"].as_u64().unwrap() > 600 * 4 * 10);
}

#[test]
fn the_number_of_jobs_changes_nothing() {
    let run = |jobs| Sandbox::new().run(&planted(&format!("--cases 150 --jobs {jobs}"))).exits(1);
    assert_eq!(run(1).json(), run(3).json());
}

#[test]
fn each_finding_replays_with_its_fault_and_passes_without() {
    let sandbox = Sandbox::new();
    let findings = &sandbox.run(&planted("--cases 150")).exits(1).json()["findings"];
    for (replay, file) in field(findings, "replay").iter().zip(field(findings, "file")) {
        sandbox.run(replay.strip_prefix("phidiff ").unwrap()).exits(1);
        sandbox.run(&format!("check {file}")).exits(0);
    }
}

#[test]
fn a_resumed_campaign_equals_an_uninterrupted_one() {
    let whole = Sandbox::new().run(&planted("--cases 150")).exits(1).json();
    let sandbox = Sandbox::new();
    sandbox.run(&planted("--cases 60"));
    let resumed = sandbox.run(&planted("--cases 150")).exits(1).says("resuming after 60 cases");
    assert_eq!(resumed.json(), whole);
}

#[test]
fn killing_a_campaign_loses_nothing() {
    let line = planted("--cases 300");
    let whole = Sandbox::new().run(&line).exits(1).json();
    let sandbox = Sandbox::new();
    for milliseconds in [0, 40, 90, 150, 250, 400] {
        let mut child = sandbox.command(&line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        std::thread::sleep(Duration::from_millis(milliseconds));
        child.as_mut().unwrap().kill().unwrap();
        // The pipe closes only when the worker has gone too.
        child.unwrap().wait_with_output().unwrap();
    }
    assert_eq!(sandbox.run(&line).exits(1).json(), whole);
}

#[test]
fn other_settings_start_another_campaign_and_leave_the_findings_alone() {
    let sandbox = Sandbox::new();
    let first = sandbox.run(&planted("--cases 100")).exits(1).json();
    let files = field(&first["findings"], "file");
    let contents = || files.iter().map(|file| sandbox.read(file)).collect::<Vec<_>>();
    let before = contents();
    sandbox.run(&planted("--cases 100 --seed 5")).exits(1);
    assert_eq!(sandbox.run("fuzz --cases 20 --json").exits(0).json()["cases"], 20);
    assert_eq!(contents(), before);
    assert_eq!(sandbox.run(&planted("--cases 100")).exits(1).json(), first);
}

#[test]
fn a_running_campaign_keeps_its_folder_and_ends_cleanly_on_an_interrupt() {
    let sandbox = Sandbox::new();
    let child = start(&sandbox, "fuzz --jobs 1 --json");
    sandbox.run("fuzz --cases 1 --seed 9").exits(2).says("in use");
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let summary = Ran::from(child.wait_with_output().unwrap()).exits(0).json();
    assert!(summary["compared"].as_u64().unwrap() > 0);
}

#[test]
fn a_folder_of_a_later_format_is_refused_and_untouched() {
    let sandbox = Sandbox::new();
    sandbox.write("out/format", "phidiff 99\n");
    sandbox.run("fuzz --cases 1 --out out").exits(2).says("newer phidiff");
    assert_eq!(sandbox.path("out").read_dir().unwrap().count(), 1);
}

#[test]
fn merged_shards_equal_the_unsharded_campaign() {
    let sandbox = Sandbox::new();
    let whole = sandbox.run(&planted("--cases 201 --out whole")).exits(1).json();
    for shard in 0..4 {
        sandbox.run(&planted(&format!("--cases 201 --shard {shard}/4 --out {shard}")));
    }
    let merged = sandbox.run("merge 0 1 2 3 --out all --json").exits(1).json();
    for name in ["cases", "compared", "runs", "checked_instructions"] {
        assert_eq!(merged[name], whole[name], "{name}");
    }
    for name in ["id", "first_case"] {
        assert_eq!(field(&merged["findings"], name), field(&whole["findings"], name));
    }
    let folders = sandbox.path("all/findings").read_dir().unwrap().count();
    assert_eq!(folders, field(&whole["findings"], "id").len());
    assert_eq!(sandbox.run("merge 2 3 all --out all --json").exits(1).json(), merged);
}

#[test]
fn an_unreduced_finding_swallows_no_other_in_a_merge() {
    let sandbox = Sandbox::new();
    let reduced = sandbox.run(&planted("--cases 100 --shard 1/2 --out reduced")).exits(1).json();
    sandbox.run(&planted("--cases 100 --shard 0/2 --no-reduce --out raw")).exits(1);
    let merged = sandbox.run("merge raw reduced --out all --json").exits(1).json();
    let ids = field(&merged["findings"], "id");
    assert!(field(&reduced["findings"], "id").iter().all(|id| ids.contains(id)), "{merged}");
}

#[test]
fn a_campaign_that_compares_nothing_does_not_pass() {
    Sandbox::new().run("fuzz --cases 0").exits(2).says("nothing was compared");
}

#[test]
fn bad_settings_are_named() {
    let sandbox = Sandbox::new();
    sandbox.run("fuzz --cases 1 --plant no-such-fault").exits(2).says("no-such-fault");
    sandbox.run("fuzz --cases 1 --flags=-O7").exits(2).says("-O7");
    sandbox.run("fuzz --cases 1 --shard 2/2").exits(2).says("counts from 0");
    sandbox.run("fuzz --cases 1 --without gravity").exits(2).says("phidiff features");
    sandbox.write("phidiff.toml", "seed = 1\ntarget = 'vax'\n");
    sandbox.run("fuzz --cases 1").exits(2).says("phidiff.toml:2").says("vax");
}

#[test]
fn the_settings_file_applies_unless_the_command_line_says_otherwise() {
    let sandbox = Sandbox::new();
    sandbox.write("phidiff.toml", "\u{feff}cases = 7\r\nout = 'kept'\r\nflags = ['-Om1']");
    assert_eq!(sandbox.run("fuzz --json").exits(0).json()["cases"], 7);
    sandbox.run("fuzz --cases 9").exits(0).says("resuming after 7").says("1 configuration");
    assert!(sandbox.path("kept/format").exists());
}
