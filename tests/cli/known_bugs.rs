//! The cases of LLVM's bugs in `corpus/` say truly which versions they fail on.

use std::collections::BTreeMap;
use std::process::Command;

use rayon::prelude::*;

use crate::llvm::real_llc;
use crate::support::{Sandbox, field, in_repository};

fn major(version: &str) -> u32 {
    version.split('.').next().unwrap().parse().unwrap()
}

/// Whether the case fails on `version`. One that the header does not list fares as the listed ones
/// on both sides of it do, if those agree.
fn fails_on(text: &str, version: u32) -> Option<bool> {
    let mut listed = BTreeMap::new();
    for (key, fails) in [("; fails-on: LLVM ", true), ("; passes-on: LLVM ", false)] {
        let versions = text.lines().filter_map(|line| line.strip_prefix(key));
        listed.extend(versions.flat_map(str::split_whitespace).map(|it| (major(it), fails)));
    }
    let (older, newer) = (listed.range(..=version).next_back()?, listed.range(version..).next()?);
    (older.1 == newer.1).then_some(*older.1)
}

#[test]
fn each_case_is_defined_and_fares_as_its_header_says() {
    let llc = real_llc();
    let banner = Command::new(&llc).arg("--version").output().unwrap().stdout;
    let version = major(String::from_utf8(banner).unwrap().split("version ").nth(1).unwrap());
    let folders = ["corpus/llvm", "corpus/llvm-14"].map(in_repository);
    let entries = folders.iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();

    let judged = paths.par_iter().filter_map(|path| {
        let (text, name) = (std::fs::read_to_string(path).unwrap(), path.display());
        let sandbox = Sandbox::new();
        assert!(text.contains("\n; fails-on: LLVM "), "{name}");
        sandbox.run(&format!("run {name}")).exits(0);

        let fails = fails_on(&text, version)?;
        let summary = sandbox.run(&format!("check {name} --llc {llc} --json")).exits(fails.into());
        let failed = field(&summary.json()["results"], "failed");
        assert_eq!(failed.contains(&"true".into()), fails, "{name}");
        Some(())
    });
    let judged = judged.count();
    assert!(judged * 3 >= paths.len(), "corpus/ knows only {judged} verdicts of LLVM {version}");
}
