//! The cases of LLVM's bugs in `corpus/` say truly which versions they fail on.

use std::process::Command;

use crate::llvm::real_llc;
use crate::support::{Sandbox, field, in_repository};

/// Their verdicts cost many seconds, or depend on what `llc` finds in uninitialised memory.
const UNSTEADY: [&str; 3] = ["-hang", "mask-bitcast", "float-result"];

#[test]
fn each_case_is_defined_and_fares_as_its_header_says() {
    let banner = Command::new(real_llc()).arg("--version").output().unwrap().stdout;
    let banner = String::from_utf8(banner).unwrap();
    let version = banner.split("version ").nth(1).unwrap().split_whitespace().next().unwrap();
    let sandbox = Sandbox::new();
    let folders = ["corpus/llvm", "corpus/llvm-14"].map(in_repository);
    for entry in folders.iter().flat_map(|folder| std::fs::read_dir(folder).unwrap()) {
        let path = entry.unwrap().path();
        let (text, name) = (std::fs::read_to_string(&path).unwrap(), path.display().to_string());
        let versions = |key| text.lines().find_map(|line| line.strip_prefix(key));
        let lists = |key| versions(key).is_some_and(|list| list.split(' ').any(|it| it == version));
        assert!(versions("; fails-on: LLVM ").is_some(), "{name}");
        sandbox.run(&format!("run {name}")).exits(0);

        let fails = lists("; fails-on: LLVM ");
        if (fails || lists("; passes-on: LLVM ")) && !UNSTEADY.iter().any(|it| name.contains(it)) {
            let summary = sandbox.run(&format!("check {name} --json")).exits(fails.into()).json();
            assert_eq!(
                field(&summary["results"], "failed").contains(&"true".into()),
                fails,
                "{name}"
            );
        }
    }
}
