//! `merge` and `report` on campaigns that overlap or lack parts, and on a gate's folder.

use serde_json::{Value, json};

use crate::support::{FREQUENT_FAULT, Sandbox, field, in_repository};

fn fuzz(sandbox: &Sandbox, out: &str, shard: &str, cases: u64) -> Value {
    let line = format!("fuzz --plant {FREQUENT_FAULT} --seed 0 -j1 --json");
    sandbox.run(&format!("{line} --out {out} --shard {shard} --cases {cases}")).json()
}

fn merge(sandbox: &Sandbox, folders: &str) -> Value {
    let out = folders.replace(' ', "+");
    sandbox.run(&format!("merge {folders} --out all-{out} --json")).exits(1).json()
}

fn hits(summary: &Value) -> u64 {
    field(&summary["findings"], "hits").iter().map(|hits| hits.parse::<u64>().unwrap()).sum()
}

#[test]
fn a_case_counts_once_however_campaigns_overlap() {
    let sandbox = Sandbox::new();
    let whole = fuzz(&sandbox, "whole", "0/1", 48);
    let short = fuzz(&sandbox, "short", "0/1", 24);
    let even = fuzz(&sandbox, "even", "0/2", 48);
    fuzz(&sandbox, "one", "1/4", 48);
    fuzz(&sandbox, "three", "3/4", 48);
    fuzz(&sandbox, "thirds", "0/3", 48);

    for folders in ["whole even one", "even one three short", "thirds whole short"] {
        let merged = merge(&sandbox, folders);
        for name in ["cases", "compared", "runs", "checked_instructions", "configs"] {
            assert_eq!(merged[name], whole[name], "{folders}: {name}");
        }
        assert_eq!(hits(&merged), hits(&whole), "{folders}");
        assert_eq!(merged["missing_shards"], json!([]), "{folders}");
    }
    sandbox.run("report all-whole+even+one").exits(0);
    assert!(sandbox.read("all-whole+even+one/report/index.html").contains("cases</dt><dd>48<"));

    let shared = fuzz(&sandbox, "shared", "0/2", 24);
    let partly = merge(&sandbox, "short even");
    assert_eq!(partly["cases"], 36);
    assert_eq!(hits(&partly), hits(&short) + hits(&even) - hits(&shared));
    assert_eq!(partly["missing_shards"], json!(["1/2"]));
    assert_eq!(merge(&sandbox, "even thirds")["cases"], 32);

    assert_eq!(merge(&sandbox, "even one")["missing_shards"], json!(["3/4"]));
    sandbox.run("merge one three --out odd").says("missing shards: 0/4, 2/4");
}

#[test]
fn the_report_shows_what_a_gate_met_in_its_corpus() {
    let sandbox = Sandbox::new();
    let original = fuzz(&sandbox, "campaign", "0/1", 24)["findings"][0]["file"].clone();
    let original = original.as_str().unwrap().replace("case.ll", "original.ll");
    // The first is minimal, and so stays where it is. The second is reduced.
    for file in [in_repository(&format!("corpus/planted/{FREQUENT_FAULT}.ll")), original] {
        let line = format!("gate {file} --cases 0 --plant {FREQUENT_FAULT} --json");
        let id = &field(&sandbox.run(&line).exits(1).json()["findings"], "id")[0];
        sandbox.run("report phidiff-out").exits(0);
        let page = sandbox.read("phidiff-out/report/index.html");
        assert!(page.contains(id) && page.contains(">corpus<") && page.contains("sext i1"));
        assert_eq!(field(&merge(&sandbox, "phidiff-out")["findings"], "id"), [id.as_str()]);
    }
}

const TWO_FAULTS: &str = "-j1 --plant sext-i1-as-byte,pool-merges-zeros";

fn gate(sandbox: &Sandbox, fault: &str, rest: &str) -> Value {
    let file = in_repository(&format!("corpus/planted/{fault}.ll"));
    sandbox.run(&format!("gate {TWO_FAULTS} {file} {rest} --json")).exits(1).json()
}

#[test]
fn gates_with_the_same_settings_keep_the_findings_of_their_own_corpora() {
    let sandbox = Sandbox::new();
    gate(&sandbox, "sext-i1-as-byte", "--cases 0 --out a");
    gate(&sandbox, "pool-merges-zeros", "--cases 0 --out b");
    sandbox.write("good.ll", "define i32 @f(i32 %x) { ret i32 %x }");
    sandbox.run(&format!("gate {TWO_FAULTS} good.ll --cases 1 --out c")).exits(0);
    for folders in ["a b", "a b c", "c b a a", "all-a+b+c b"] {
        let merged = merge(&sandbox, folders);
        assert_eq!(field(&merged["findings"], "hits"), ["1", "1"], "{folders}");
        assert!(field(&merged["findings"], "file").iter().all(|it| sandbox.path(it).exists()));
    }
}

#[test]
fn a_corpus_that_each_shard_replays_counts_once() {
    let sandbox = Sandbox::new();
    let whole = gate(&sandbox, FREQUENT_FAULT, "--cases 24 --out whole");
    for shard in 0..2 {
        gate(&sandbox, FREQUENT_FAULT, &format!("--cases 24 --shard {shard}/2 --out s{shard}"));
    }
    assert_eq!(hits(&merge(&sandbox, "s0 s1")), hits(&whole));
    assert_eq!(hits(&merge(&sandbox, "s0 s1 whole")), hits(&whole));
}

#[test]
fn a_case_counts_once_for_all_executors_and_for_a_gate() {
    let sandbox = Sandbox::new();
    let whole = fuzz(&sandbox, "whole", "0/1", 24);
    let settings = format!("--plant {FREQUENT_FAULT} --seed 0 -j1 --cases 24");
    sandbox.run(&format!("fuzz {settings} --exec unicorn --shard 0/2 --out emulated"));
    sandbox.run(&format!("gate {settings} --out gate"));
    for folders in ["whole emulated", "gate whole"] {
        let merged = merge(&sandbox, folders);
        assert_eq!((&merged["cases"], hits(&merged)), (&whole["cases"], hits(&whole)), "{folders}");
    }
}

#[test]
fn the_empty_folder_of_a_shard_is_named_and_the_rest_are_merged() {
    let sandbox = Sandbox::new();
    sandbox.run("fuzz --cases 4 --shard 0/2 --out s0").exits(0);
    std::fs::create_dir(sandbox.path("s1")).unwrap();
    let merged = sandbox.run("merge s0 s1 --out all --json").exits(2).says("s1 is not").json();
    assert_eq!((&merged["cases"], &merged["missing_shards"]), (&json!(2), &json!(["1/2"])));
}
