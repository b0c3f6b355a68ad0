//! The planted faults: each is found, and each has its case in the corpus.

use crate::support::{Sandbox, in_repository};

fn faults() -> Vec<String> {
    let listing = Sandbox::new().run("bugs").exits(0).stdout;
    listing.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn a_campaign_finds_every_fault() {
    let score = Sandbox::new().run("bugs --score --seeds 1 --json").exits(0).json();
    assert_eq!(score["faults"].as_array().unwrap().len(), 30);
    assert!(score["median_cases"].as_u64().unwrap() <= 50, "{score}");
}

#[test]
fn each_faults_case_fails_with_it_and_passes_without() {
    let sandbox = Sandbox::new();
    for fault in faults() {
        let case = in_repository(&format!("corpus/planted/{fault}.ll"));
        sandbox.run(&format!("check {case} --plant {fault}")).exits(1);
        sandbox.run(&format!("check {case}")).exits(0);
    }
}
