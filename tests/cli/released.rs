//! What version 0.1.0 stored opens whole. It wrote `tests/released/`, which must never be rewritten.

use std::path::Path;

use crate::support::{Sandbox, field};

const FAULT: &str = "sext-i1-as-byte";
const PLANTED: &str = "wrong-code-f145a50f";
const LLVM_VERIFIER: &str = "verifier-1bde10ec";
const LLVM_WRONG_CODE: &str = "wrong-code-6c3ce096";

/// The files of `tests/released/`, each with its text.
fn stored_files() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let name = |path: &Path| path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
    let files = paths.filter(|path| path.is_file());
    files.map(|path| (name(&path), std::fs::read_to_string(&path).unwrap())).collect()
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    stored_files().iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

#[test]
fn a_released_folder_gives_a_whole_report() {
    let sandbox = sandbox();
    assert_eq!(sandbox.run("report campaigns").exits(0).stderr, "");
    let page = sandbox.read("campaigns/report/index.html");
    for text in [PLANTED, LLVM_VERIFIER, "<dd>104</dd>", "Invalid register class", "Failing code"] {
        assert!(page.contains(text), "{text}");
    }
    assert_eq!(page.matches("<h4>IR</h4>").count(), 2);
}

#[test]
fn a_released_folder_merges_and_its_findings_replay() {
    let sandbox = sandbox();
    let merged = sandbox.run("merge campaigns --out all --json").exits(1).json();
    assert_eq!(merged["cases"], 104);
    assert_eq!(field(&merged["findings"], "id"), [PLANTED, LLVM_VERIFIER]);
    assert_eq!(field(&merged["findings"], "hits"), ["14", "2"]);
    assert!(sandbox.path(format!("all/findings/{LLVM_VERIFIER}/repro.sh")).exists());
    let replay = &field(&merged["findings"], "replay")[0];
    sandbox.run(replay.strip_prefix("phidiff ").unwrap()).exits(1);
}

#[test]
fn a_new_campaign_in_a_released_folder_leaves_the_old_ones_whole() {
    let sandbox = sandbox();
    let line = format!("fuzz --plant {FAULT} --seed 0 --cases 60 --out campaigns");
    assert!(!sandbox.run(&line).exits(1).stderr.contains("warning"));
    for (name, text) in stored_files() {
        assert_eq!(sandbox.read(&name), text, "{name}");
    }
    assert_eq!(sandbox.run("merge campaigns --out all --json").exits(1).json()["cases"], 164);
}

#[test]
fn a_released_baseline_still_knows_its_bugs() {
    let sandbox = sandbox();
    let gate = |rest: &str| sandbox.run(&format!("gate --baseline baseline --json {rest}"));
    let planted = gate(&format!("--plant {FAULT} --cases 100")).exits(0).json();
    assert_eq!(field(&planted["known"], "id"), [PLANTED]);
    assert!(planted["known"][0]["hits"].as_u64().unwrap() > 1, "{planted}");
    assert_eq!(field(&gate("--cases 10").exits(0).json()["fixed"], "id"), [PLANTED]);

    // Whether LLVM still has its bug depends on the version at hand.
    let llvm = gate("--backend llvm --target x86-32 --flags=-O2 --cases 1").json();
    let ids = [field(&llvm["known"], "id"), field(&llvm["fixed"], "id")].concat();
    assert_eq!(ids, [LLVM_WRONG_CODE]);
}
