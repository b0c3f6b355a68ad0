//! `gate`: baselines, JUnit and GitHub Actions.

use crate::support::{FREQUENT_FAULT, OTHER_FAULT, Ran, Sandbox, field, in_repository};

const GATE: &str = "gate --baseline known --cases 200";

/// A sandbox whose baseline holds one fault, and that fault's ids.
fn accepted() -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    let line = format!("{GATE} --plant {FREQUENT_FAULT} --json");
    let ids = field(&sandbox.run(&line).exits(1).json()["findings"], "id");
    sandbox.run(&format!("{line} --accept")).exits(0);
    (sandbox, ids)
}

#[test]
fn only_new_findings_fail() {
    let (sandbox, first) = accepted();
    let known = sandbox.run(&format!("{GATE} --seed 1 --plant {FREQUENT_FAULT} --json")).exits(0);
    assert_eq!(field(&known.json()["known"], "id"), first);

    let second = sandbox.run(&format!("fuzz --cases 200 --plant {OTHER_FAULT} --json")).json();
    let both = format!("{GATE} --seed 2 --plant {FREQUENT_FAULT},{OTHER_FAULT} --json");
    let new = sandbox.run(&both).exits(1).json();
    assert_eq!(field(&new["findings"], "id"), field(&second["findings"], "id"));

    let fixed = sandbox.run(&format!("{GATE} --seed 3 --json")).exits(0).json();
    assert_eq!(field(&fixed["fixed"], "id"), first);
    sandbox.run(&format!("{GATE} --accept")).exits(0).says("1 fixed");
    sandbox.run(&format!("{GATE} --plant {FREQUENT_FAULT}")).exits(1);
}

#[test]
fn a_folder_of_plain_case_files_is_a_baseline() {
    let sandbox = Sandbox::new();
    let case = in_repository(&format!("corpus/planted/{FREQUENT_FAULT}.ll"));
    let line = format!("gate --baseline {case} --cases 200 --plant {FREQUENT_FAULT}");
    let folder = line.replace(&format!("/{FREQUENT_FAULT}.ll"), "");
    sandbox.run(&folder).exits(0).says("0 new, 1 known");
}

#[test]
fn the_corpus_can_fail_the_gate_and_be_excused() {
    let (sandbox, _) = accepted();
    let corpus = in_repository(&format!("corpus/planted/{FREQUENT_FAULT}.ll"));
    sandbox.run(&format!("gate {corpus} --cases 0")).exits(0);
    sandbox.run(&format!("gate {corpus} --cases 0 --plant {FREQUENT_FAULT}")).exits(1);
    sandbox
        .run(&format!("gate {corpus} --cases 0 --plant {FREQUENT_FAULT} --baseline known"))
        .exits(0);
}

#[test]
fn a_gate_that_compared_nothing_does_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.run("gate --cases 0").exits(2).says("gate failed");
    sandbox.run("gate missing --cases 10").exits(2);
    sandbox.run("gate --cases 10 --accept").exits(2).says("--baseline");
}

#[test]
fn a_gate_never_rests_on_an_earlier_run() {
    let sandbox = Sandbox::new();
    sandbox.run("gate --cases 40").exits(0);
    assert_eq!(sandbox.run("gate --cases 10 --json").exits(0).json()["cases"], 10);
}

#[test]
fn results_go_to_junit_and_to_github_actions() {
    let (sandbox, first) = accepted();
    sandbox.write("a&b.ll", "define i32 @\"<x>\"(i32 %x) {\n  ret i32 %x\n}\n");
    let line = format!("{GATE} a&b.ll --plant {FREQUENT_FAULT},{OTHER_FAULT} --junit gate.xml");
    let mut command = sandbox.command(&line);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md");
    Ran::from(command.output().unwrap()).exits(1).says("\n::error file=phidiff-out/findings/");

    let xml = sandbox.read("gate.xml");
    assert!(xml.contains("<failure") && xml.contains("<skipped message=\"known"), "{xml}");
    assert!(xml.contains("a&amp;b.ll: @&lt;x&gt;"), "{xml}");
    let summary = sandbox.read("summary.md");
    assert!(
        summary.contains("| **new** |") && summary.contains(&format!("| known | {}", first[0]))
    );
}

#[test]
fn a_baseline_cannot_pass_its_own_flags_to_the_compiler() {
    let sandbox = Sandbox::new();
    let line = format!("{GATE} --plant addr-through-phi-temp");
    sandbox.run(&format!("{line} --accept")).exits(0);
    let files = sandbox.path("known").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let records: Vec<_> = files.filter(|path| path.extension() == Some("json".as_ref())).collect();
    assert!(!records.is_empty());
    for path in records {
        let mut record: serde_json::Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
        // The compiler would refuse this flag, and so end the gate with an error.
        record["bug"]["evidence"]["workaround"] = "--load=plug-in.so".into();
        std::fs::write(path, record.to_string()).unwrap();
    }
    sandbox.run(&line).exits(0).says("0 new");
}

#[test]
fn a_known_bug_in_a_pass_does_not_hide_a_broken_rule_in_it() {
    let (known, new) = ("cmpxchg-fuse-any-predicate", "cmpxchg-fuse-used-result");
    let case = |fault| in_repository(&format!("corpus/planted/{fault}.ll"));
    let gate =
        |fault, rest: &str| format!("gate {} --baseline known --cases 0 {rest}", case(fault));
    let sandbox = Sandbox::new();
    sandbox.run(&gate(known, &format!("--plant {known} --accept"))).exits(0);
    sandbox.run(&gate(new, &format!("--plant {known},{new}"))).exits(1).says("1 new, 1 known");
}

#[test]
fn an_empty_folder_is_an_empty_baseline() {
    let sandbox = Sandbox::new();
    sandbox.write("known/.gitkeep", "");
    sandbox.run(&format!("{GATE} --plant {FREQUENT_FAULT} --accept")).exits(0).says("1 new");
}
