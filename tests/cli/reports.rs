//! What a finding comes with: the terminal's account, its files, and the page.

use std::path::Path;

use crate::support::{FREQUENT_FAULT, Sandbox, field};

const CAMPAIGN: &str = "fuzz --plant addr-through-phi-temp --cases 5000 --stop-at-first";

#[test]
fn a_finding_says_what_differed_and_what_to_run_next() {
    let sandbox = Sandbox::new();
    let shown = sandbox.run(CAMPAIGN).exits(1).says("error[wrong-code-").says("; call: @");
    shown
        .says("fails with '-O2")
        .says("passes with '-O2")
        .says("to replay it: phidiff check --plant");

    let file = &field(&sandbox.run(&format!("{CAMPAIGN} --json")).json()["findings"], "file")[0];
    let beside = |name| sandbox.read(Path::new(file).with_file_name(name));
    for line in ["; expected: ", "; actual: ", "; replay: phidiff check --plant"] {
        assert!(beside("case.ll").contains(line), "{line}");
    }
    assert!(beside("original.ll").len() > beside("case.ll").len());
    assert!(beside("failing.s").contains("ret") && beside("passing.s").contains("ret"));
    assert!(beside("report.md").contains("```llvm"));
}

#[test]
fn the_page_has_each_finding_and_keeps_text_as_text() {
    let sandbox = Sandbox::new();
    let findings = &sandbox.run(&format!("{CAMPAIGN} --json")).exits(1).json()["findings"];
    let file = &field(findings, "file")[0];
    let hostile = "; call: @\"<img>\"()\ndefine void @\"<img>\"() {\n\"<img>\":\n  ret void\n}\n";
    sandbox.write(file, hostile);
    sandbox.write(&file.replace("case.ll", "failing.s"), "</pre><script>alert(1)</script>");

    sandbox.run("report phidiff-out").exits(0).says("phidiff-out/report/index.html");
    let page = sandbox.read("phidiff-out/report/index.html");
    assert!(page.contains(&field(findings, "id")[0]) && page.contains("<rect class=\"executed\""));
    assert!(page.contains("alert(1)") && !page.contains("<script") && !page.contains("<img"));
    assert!(!page.contains("src=") && !page.contains("http:") && !page.contains("https:"));
}

#[test]
fn a_report_needs_a_campaign() {
    Sandbox::new().run("report .").exits(2).says("not the output folder");
}

#[test]
fn the_summary_names_a_without_that_avoids_a_frequent_bug() {
    let sandbox = Sandbox::new();
    let line = format!("fuzz --cases 300 --plant {FREQUENT_FAULT}");
    let without = &field(&sandbox.run(&format!("{line} --json")).json()["findings"], "without")[0];
    sandbox.run(&line).exits(1).says(&format!("`--without {without}` avoids it"));
    sandbox.run(&format!("{line} --without {without}")).exits(0);
}

#[test]
fn statistics_show_what_was_executed() {
    Sandbox::new().run("fuzz --cases 50 --stats").exits(0).says("phi").says("irreducible");
}
