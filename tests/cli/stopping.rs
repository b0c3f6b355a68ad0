//! How `fuzz` and `gate` end: `--time`, signals and job control.
//!
//! The compiler here is the built-in one behind a script, which a test makes slow or puts to sleep.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{FREQUENT_FAULT, Ran, Sandbox, field};

/// Sleeps for `delay` seconds on each program, unless `quick` lists its checksum.
const COMPILER: &str = r#"
sum=$(cksum < "$1")
echo "$sum" >> seen
read -r delay < delay
read -r faults < faults
if [ "$delay" != 0 ] && grep -q '^define' "$1" && ! grep -qx "$sum" quick; then
    echo $$ > sleeper
    sleep "$delay"
fi
exec "$PHIDIFF" compile --emit obj $faults "$1" -o "$2"
"#;
const FOR_EVER: &str = "1000";
/// Far more than any limit here with its overrun, and far less than the compiler sleeps.
const PROMPTLY: Duration = Duration::from_secs(40);

fn sandbox(faults: &str, delay: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("cc.sh", format!("PHIDIFF='{}'{COMPILER}", env!("CARGO_BIN_EXE_phidiff")));
    // The built-in compiler passes vectors in its own way.
    sandbox.write(
        "phidiff.toml",
        "backend = 'command'\ntarget = 'x86-32'\njobs = 1\nwithout = ['vectors']\n[command]\n\
        args = ['sh', 'cc.sh', '{input}', '{output}']\nfeatures = ['pnacl']\ntimeout = 1000\n",
    );
    sandbox.write("faults", faults);
    sandbox.write("delay", delay);
    sandbox.write("quick", "");
    sandbox
}

fn faulty(delay: &str) -> Sandbox {
    sandbox(&format!("--plant {FREQUENT_FAULT}"), delay)
}

fn spawn(mut command: Command) -> Child {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < 3 * PROMPTLY, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
fn finish(child: Child) -> Ran {
    let start = Instant::now();
    let ran = child.wait_with_output().unwrap().into();
    assert!(start.elapsed() < PROMPTLY);
    ran
}

/// The process of the script, once that is in its sleep.
fn sleeper(sandbox: &Sandbox) -> String {
    wait_until(|| sandbox.path("sleeper").metadata().is_ok_and(|file| file.len() > 0));
    sandbox.read("sleeper").trim().to_owned()
}

/// A process's state and its parent, if it still exists.
fn state(pid: &str) -> Option<(String, String)> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit(") ").next()?.split(' ').map(str::to_owned);
    fields.next().zip(fields.next())
}

fn stored_cases(sandbox: &Sandbox) -> u64 {
    sandbox.records("phidiff-out").iter().filter_map(|it| it["tally"]["cases"].as_u64()).sum()
}

#[test]
fn the_time_ends_a_run_whose_compiler_sleeps() {
    for command in ["fuzz", "gate"] {
        let sandbox = sandbox("", FOR_EVER);
        let ran = finish(spawn(sandbox.command(&format!("{command} --time 2s --json"))));
        let summary = ran.exits(2).json();
        assert_eq!((&summary["cases"], &summary["interrupted"]), (&0.into(), &false.into()));
        assert!(field(&summary["findings"], "id").is_empty(), "{summary}");
    }
}

#[test]
fn sigterm_ends_a_run_whose_compiler_sleeps_and_the_run_says_so() {
    for line in ["fuzz", "fuzz --json", "gate", "check f.ll"] {
        let sandbox = sandbox("", FOR_EVER);
        sandbox.write("f.ll", "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n");
        let child = spawn(sandbox.command(line));
        let sleeper = sleeper(&sandbox);
        signal(&child, Signal::TERM);
        let ran = finish(child).exits(2).says("interrupted");
        assert!(!line.ends_with("--json") || ran.json()["interrupted"] == true);
        wait_until(|| state(&sleeper).is_none_or(|(state, _)| state == "Z"));
    }
}

#[test]
fn short_runs_add_up_to_the_result_of_one_long_run() {
    let line = "fuzz --cases 12 --json";
    let reference = faulty("0");
    let whole = reference.run(line).exits(1).json();
    // No single run has the time for the reduction.
    let calls = reference.read("seen").lines().count();
    let sandbox = faulty(&format!("{:.3}", 6.0 / calls as f64));
    let mut runs: Vec<Value> = Vec::new();
    while runs.last().is_none_or(|last| last["cases"] != 12 || last["untriaged"] != 0) {
        assert!(runs.len() < 100, "no progress: {}", runs[99]);
        let summary = sandbox.run(&format!("{line} --time 2s")).json();
        // A failure that was seen is never left without a finding.
        assert!(summary["untriaged"] == 0 || summary["findings"][0].is_object(), "{summary}");
        runs.push(summary);
    }
    assert!(runs.iter().any(|run| run["findings"][0]["provisional"] == true));
    assert_eq!(runs.last(), Some(&whole));
    assert_eq!(sandbox.path("phidiff-out/findings").read_dir().unwrap().count(), 1);
    assert!(!sandbox.path("phidiff-out/pending").exists());
}

/// Runs `line`, and puts the compiler to sleep as soon as a reduction has begun.
fn stall_in_reduction(sandbox: &Sandbox, line: &str) -> Child {
    let child = spawn(sandbox.command(line));
    wait_until(|| sandbox.path("phidiff-out/pending").exists());
    sandbox.write("delay", FOR_EVER);
    child
}

#[test]
fn a_log_shows_a_long_reduction() {
    use std::io::BufRead;
    let sandbox = faulty("0.02");
    let mut child = stall_in_reduction(&sandbox, "fuzz --cases 12");
    let mut log = std::io::BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("reducing case")));
    signal(&child, Signal::INT);
    finish(child).exits(1).says("not yet reduced").says("interrupted");
}

#[test]
fn a_gate_that_ends_in_a_reduction_fails_for_what_is_certainly_new_and_accepts_no_half_bug() {
    let sandbox = faulty("0.02");
    let ran = finish(stall_in_reduction(&sandbox, "gate --baseline known --accept --time 10s"));
    ran.exits(1).says("1 new").says("undecided").says("the time ended");
    assert!(!sandbox.path("known").exists());
}

#[test]
fn a_gate_that_cannot_match_a_failure_in_time_gives_no_verdict() {
    let sandbox = sandbox("", "0");
    sandbox.run("fuzz --cases 12 --out clean").exits(0);
    sandbox.write("faults", format!("--plant {FREQUENT_FAULT}"));
    // The cases and the baseline compile quickly, but not what it takes to match a repeat.
    sandbox.write("seen-before", sandbox.read("seen"));
    sandbox.run("gate --baseline known --cases 12 --accept").exits(0);
    sandbox.write("seen", sandbox.read("seen-before"));
    sandbox.run("gate --baseline known --cases 0").says("1 known");
    sandbox.write("quick", sandbox.read("seen"));
    sandbox.write("delay", FOR_EVER);

    let gate = finish(spawn(sandbox.command("gate --baseline known --cases 12 --time 8s")));
    gate.exits(2).says("0 new, 1 known").says("undecided").says("give it more --time");
}

#[test]
fn a_gate_that_spends_its_time_waiting_for_the_compiler_does_not_pass() {
    let sandbox = sandbox("", "0");
    sandbox.run("gate --cases 1").exits(0);
    sandbox.write("quick", sandbox.read("seen"));
    sandbox.write("delay", FOR_EVER);
    let gate = finish(spawn(sandbox.command("gate --time 8s")));
    gate.exits(2).says("1 compared").says("the compiler may hang");
}

#[test]
fn accepting_keeps_the_bugs_that_were_diagnosed_in_time() {
    let sandbox = faulty("0");
    let child = spawn(sandbox.command("gate --baseline known --accept --time 15s"));
    wait_until(|| sandbox.path("phidiff-out/findings").exists());
    sandbox.write("delay", FOR_EVER);
    finish(child).exits(0).says("accepted into known: 1 new");
    sandbox.write("delay", "0");
    sandbox.run("gate --baseline known --cases 12").exits(0).says("1 known");
}

#[test]
fn nohup_protects_a_campaign_and_a_hangup_otherwise_ends_it() {
    let sandbox = Sandbox::new();
    let mut nohup = Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_phidiff"), "fuzz", "-j1", "--cases=60", "--seed=0", "--json"]);
    nohup.current_dir(sandbox.path(""));
    let child = spawn(nohup);
    wait_until(|| !sandbox.records("phidiff-out").is_empty());
    signal(&child, Signal::HUP);
    let summary = Ran::from(child.wait_with_output().unwrap()).exits(0).json();
    assert_eq!((&summary["cases"], &summary["interrupted"]), (&60.into(), &false.into()));

    // The tests themselves may run under `nohup`.
    let mut plain = Command::new("env");
    plain.args(["--default-signal=HUP", env!("CARGO_BIN_EXE_phidiff"), "fuzz", "-j1", "--seed=0"]);
    plain.current_dir(sandbox.path(""));
    let child = spawn(plain);
    wait_until(|| stored_cases(&sandbox) > 60);
    signal(&child, Signal::HUP);
    finish(child).exits(0).says("interrupted");
}

#[test]
fn ctrl_z_stops_the_compiler_too_and_continuing_makes_no_hang() {
    let sandbox = sandbox("", "1");
    sandbox.write("phidiff.toml", sandbox.read("phidiff.toml").replace("= 1000", "= 4"));
    let child = spawn(sandbox.command("fuzz --cases 2 --json"));
    let compiler = sleeper(&sandbox);
    signal(&child, Signal::TSTP);
    let is_stopped = |pid: &str| state(pid).is_some_and(|(state, _)| state == "T");
    wait_until(|| is_stopped(&child.id().to_string()) && is_stopped(&compiler));
    let worker = state(&compiler).unwrap().1;
    wait_until(|| is_stopped(&worker));
    // This is longer than the compiler may take.
    std::thread::sleep(Duration::from_secs(6));
    signal(&child, Signal::CONT);
    assert_eq!(finish(child).exits(0).json()["compared"], 2);
}

#[test]
fn reduce_says_that_the_time_or_a_signal_ended_it_before_it_saw_a_failure() {
    let sandbox = sandbox("", FOR_EVER);
    sandbox.write("f.ll", "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n");
    let child = spawn(sandbox.command("reduce f.ll -o small.ll"));
    sleeper(&sandbox);
    signal(&child, Signal::TERM);
    finish(child).exits(2).says("interrupted before f.ll");
    let timed = spawn(sandbox.command("reduce f.ll -o small.ll --time 1s"));
    finish(timed).exits(2).says("the time ended before f.ll");
}

#[test]
fn an_interrupted_reduction_says_so_and_keeps_a_failing_case() {
    let sandbox = faulty("0");
    let found = sandbox.run("fuzz --cases 12 --no-reduce --json").exits(1).json();
    let file = &field(&found["findings"], "file")[0];
    sandbox.write("seen", "");
    sandbox.write("delay", "0.1");
    let child = spawn(sandbox.command(&format!("reduce {file} -o small.ll")));
    wait_until(|| sandbox.read("seen").lines().count() > 15);
    signal(&child, Signal::TERM);
    finish(child).exits(0).says("interrupted; small.ll is the smallest case so far");
    sandbox.write("delay", "0");
    sandbox.run("check small.ll").exits(1);
}

#[test]
fn sigterm_ends_the_wait_for_a_pipe() {
    let sandbox = Sandbox::new();
    assert!(Command::new("mkfifo").arg(sandbox.path("pipe")).status().unwrap().success());
    let child = spawn(sandbox.command("check pipe"));
    // This returns once the worker reads.
    let _writer = std::fs::File::options().write(true).open(sandbox.path("pipe")).unwrap();
    signal(&child, Signal::TERM);
    finish(child).exits(2).says("interrupted");
}

#[test]
fn a_compiler_that_is_stopped_while_it_starts_is_not_called_missing() {
    let sandbox = Sandbox::new();
    sandbox.write_program("llc", "#!/bin/sh\nsleep 1000");
    let ran = finish(spawn(sandbox.command("fuzz --llc ./llc --time 1s"))).exits(2);
    assert!(!ran.says("the time ended while the compiler was").stderr.contains("install"));
}

#[test]
fn accepting_again_finishes_the_reduction_of_a_crash() {
    let sandbox = sandbox("", "0");
    // A gate that has compared nothing accepts nothing, so the first case must pass.
    sandbox.run("gate --cases 1").exits(0);
    sandbox.write("quick", sandbox.read("seen"));
    let crash = "! grep -qx \"$sum\" quick && grep -q ' = add ' \"$1\" && kill -SEGV $$\nexec ";
    let stall = format!("[ -e stall ] && [ -e phidiff-out/pending ] && sleep 1000\n{crash}");
    sandbox.write("cc.sh", sandbox.read("cc.sh").replace("exec ", &stall));
    let accepted = |baseline: &str| {
        let files = sandbox.path(baseline).read_dir().unwrap().map(|file| file.unwrap().path());
        let records = files.filter(|file| file.extension().is_some_and(|it| it == "json"));
        let findings: Vec<Value> =
            records.map(|file| serde_json::from_str(&sandbox.read(file)).unwrap()).collect();
        let [finding] = &findings[..] else { panic!("{findings:?}") };
        (finding["provisional"] == true, finding["instructions"].as_u64().unwrap())
    };
    sandbox.write("stall", "");
    sandbox.run("gate --baseline known --accept --time 12s").exits(0);
    let (is_provisional, size) = accepted("known");
    std::fs::remove_file(sandbox.path("stall")).unwrap();
    let mut copy = Command::new("cp");
    assert!(
        copy.args(["-r", "known", "copy"])
            .current_dir(sandbox.path(""))
            .status()
            .unwrap()
            .success()
    );
    sandbox.write("f.ll", "define void @f() {\n  ret void\n}\n");
    // The second run meets the crash in a generated case, or else has only the baseline's.
    for (baseline, cases) in [("known", 6), ("copy", 0)] {
        sandbox.run(&format!("gate f.ll --baseline {baseline} --accept --cases {cases}")).exits(0);
        assert!(is_provisional && !accepted(baseline).0 && accepted(baseline).1 < size);
    }
}

#[test]
fn a_gate_whose_compiler_hangs_for_under_half_of_its_time_does_not_pass() {
    let sandbox = sandbox("", "0");
    let child = spawn(sandbox.command("gate --time 20s"));
    // The gate's clock starts a moment later than this one.
    std::thread::sleep(Duration::from_secs(12));
    sandbox.write("delay", FOR_EVER);
    finish(child).exits(2).says("the compiler may hang");
}
