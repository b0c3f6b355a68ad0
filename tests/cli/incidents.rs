//! A compiler that fails once, and one that fails now and then.

use crate::llvm::{real_llc, with_llc};
use crate::support::{Sandbox, field};

const COMMAND: &str = r#"
    backend = "command"
    [command]
    args = ["./llc", "-O0", "-mtriple=x86_64", "-filetype=obj", "-function-sections", "-data-sections"]
    features = ["all"]
    batch = 8"#;
const BACK_ENDS: [&str; 2] = ["--llc ./llc --flags=-O0", "--config command.toml"];

/// A sandbox whose `./llc` runs `failure` the first time that its text matches `pattern`.
fn failing_once(pattern: &str, failure: &str) -> Sandbox {
    let sandbox = with_llc(&format!("case $text in {pattern}) mkdir once && {failure};; esac"));
    sandbox.write("command.toml", COMMAND);
    sandbox
}

#[track_caller]
fn saved_incident(sandbox: &Sandbox) -> String {
    let saved: Vec<_> = sandbox.path("phidiff-out/incidents").read_dir().unwrap().collect();
    assert_eq!(saved.len(), 1);
    sandbox.read(saved[0].as_ref().unwrap().path())
}

#[test]
fn one_failure_of_any_kind_is_an_incident() {
    let named = r#"{ echo "LLVM ERROR: out of memory
        Running pass 'Any' on function '@second'" >&2; kill -ABRT $$; }"#;
    for failure in ["kill -KILL $$", "exit 137", "kill -SEGV $$", "exit 1", "exit 0", named] {
        for back_end in BACK_ENDS {
            let sandbox = failing_once("*define*", failure);
            let summary = sandbox.run(&format!("check three.ll {back_end} --json")).exits(0).json();
            assert_eq!((&summary["compared"], &summary["incidents"]), (&3.into(), &1.into()));
            assert!(saved_incident(&sandbox).contains("@second"), "{failure}");
        }
    }
}

const BAD_CODE: &str = "{ echo '*** Bad machine code: x ***' >&2; exit 1; }";

/// A sandbox whose `./llc` runs `failure` on a program while `condition` holds of its run `n`.
fn failing_when(condition: &str, failure: &str) -> Sandbox {
    let sandbox = with_llc(&format!(
        "case $text in *1234*) echo >> runs; n=$(wc -l < runs)\n\
         [ $(({condition})) = 1 ] && {failure};; esac"
    ));
    sandbox.write("command.toml", format!("{COMMAND}\ntimeout = 1"));
    sandbox
}

#[test]
fn a_failure_that_stops_recurring_is_an_incident() {
    let spin = "while :; do :; done";
    for (condition, failure) in
        [("n == 1", BAD_CODE), ("n == 1", spin), ("n <= 3", "kill -SEGV $$")]
    {
        for back_end in BACK_ENDS {
            let line = format!("check three.ll {back_end} -j1 --json");
            let summary = failing_when(condition, failure).run(&line).exits(0).json();
            assert_eq!(summary["compared"], 3, "{failure} {back_end}");
            assert_ne!(summary["incidents"], 0, "{failure} {back_end}");
        }
    }
}

#[test]
fn a_failure_that_is_not_steady_is_intermittent_and_passes_nowhere() {
    for (condition, failure) in [("n % 3 == 1", BAD_CODE), ("n <= 7", "kill -SEGV $$")] {
        let line = "check three.ll --llc ./llc --flags=-O0 -j1";
        let ran = failing_when(condition, failure).run(line).exits(1).says("intermittent");
        assert!(!ran.stdout.contains("passes with"), "{}", ran.stdout);
    }
}

#[test]
fn a_campaign_and_a_gate_count_an_incident_and_lose_no_case() {
    for command in ["fuzz --seed 1", "gate"] {
        let sandbox = failing_once("*define*", "exit 137");
        let line = format!("{command} --cases 2 --llc ./llc --flags=-O0 -j1 --json");
        let summary = sandbox.run(&line).exits(0).json();
        assert_eq!((&summary["compared"], &summary["incidents"]), (&2.into(), &1.into()));
        assert!(saved_incident(&sandbox).contains("137"));
    }
    let sandbox = failing_once("*define*", "exit 137");
    let gate = "gate three.ll --cases 0 --llc ./llc --flags=-O0";
    sandbox.run(gate).exits(0).says("1 incident");
}

#[test]
fn a_failure_while_starting_is_an_incident() {
    for back_end in BACK_ENDS {
        let sandbox = failing_once("none", "exit 1");
        let first = "#!/bin/sh\nmkdir started && kill -SEGV $$";
        sandbox.write_program("llc", &sandbox.read("llc").replace("#!/bin/sh", first));
        let summary = sandbox.run(&format!("check three.ll {back_end} --json")).exits(0).json();
        assert_eq!((&summary["compared"], &summary["incidents"]), (&3.into(), &1.into()));
    }
}

#[test]
fn a_crash_in_some_runs_is_reported_as_intermittent() {
    for (period, is_intermittent) in [(1, false), (3, true)] {
        let sandbox = with_llc(&format!(
            "case $text in *1234*) echo >> runs\n\
             [ $((($(wc -l < runs) - 1) % {period})) = 0 ] && kill -SEGV $$;; esac"
        ));
        let ran = sandbox.run("check three.ll --llc ./llc --flags=-O0 -j1 --json").exits(1);
        let summary = ran.json();
        assert_eq!(field(&summary["findings"], "intermittent"), [is_intermittent.to_string()]);
        assert_eq!(field(&summary["results"], "failed"), ["false", "true", "false"]);
    }
}

#[test]
fn invalid_assembly_is_a_finding_and_unreadable_ir_is_not() {
    let sandbox = Sandbox::new();
    let (llc, assembler) = (real_llc(), real_llc().replace("llc", "llvm-mc"));
    let pipeline = format!(
        "#!/bin/sh\n{llc} -mtriple=x86_64 | sed 's/imull.*/imull %esi, %al/' | \
         {assembler} -triple=x86_64 -filetype=obj\n"
    );
    sandbox.write_program("cc", &pipeline);
    sandbox.write(
        "phidiff.toml",
        "backend = 'command'\n[command]\nargs = ['./cc']\nfeatures = ['all']",
    );
    sandbox.write("mul.ll", "define i32 @f(i32 %x, i32 %y) { %z = mul i32 %x, %y ret i32 %z }");
    sandbox.run("check mul.ll").exits(1).says("invalid operand");

    sandbox.write_program("cc", &format!("#!/bin/sh\nexec {llc} -mtriple=x86_64 -filetype=obj\n"));
    sandbox.write("rounded.ll", "define float @f() {\n\tret float 0.1\n}");
    sandbox.run("check rounded.ll").exits(0);
}
