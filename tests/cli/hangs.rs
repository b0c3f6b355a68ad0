//! Campaigns against an `llc` that hangs on some cases.

use std::collections::BTreeSet;

use crate::llvm::with_llc;
use crate::support::{Sandbox, field};

const FUZZ: &str = "fuzz --llc ./llc --flags=-O0 -j1 --json";

/// Its `llc` names no pass, and lists the checksum of each text that it hangs on in `hung`.
fn hanging_on(word: &str) -> Sandbox {
    with_llc(&format!("case $text in *{word}*) echo \"$text\" | cksum >> hung; sleep 1000;; esac"))
}

#[test]
fn short_runs_turn_a_hang_into_a_finding() {
    let sandbox = hanging_on("llvm.ctpop");
    let mut waiting = None;
    for _ in 0..40 {
        let summary = sandbox.run(&format!("{FUZZ} --time 15s --stop-at-first")).json();
        if summary["findings"][0].is_object() {
            return assert_eq!(field(&summary["findings"], "kind"), ["hang"]);
        }
        // No more cases are tested while one waits.
        if summary["untriaged"] != 0 {
            assert_eq!(*waiting.get_or_insert(summary["cases"].clone()), summary["cases"]);
        }
    }
    panic!("no finding");
}

#[test]
fn a_resumed_campaign_does_not_wait_long_for_a_hang_that_it_knows() {
    let sandbox = hanging_on("llvm.ctpop");
    let run = |cases: u64| sandbox.run(&format!("{FUZZ} --no-reduce --cases {cases}")).json();
    let hits = |cases| run(cases)["findings"][0]["hits"].as_u64().unwrap_or(0);
    let first = (1..).find(|cases| hits(4 * cases) > 0).unwrap();
    let before = hits(4 * first);
    sandbox.write("hung", "");
    assert!((first + 1..first + 50).any(|cases| hits(4 * cases) > before));
    // The long wait is a second run on the same text.
    let hung = sandbox.read("hung");
    assert_eq!(hung.lines().count(), BTreeSet::from_iter(hung.lines()).len(), "{hung}");
}
