//! `check` and `reduce` on users' files.

use crate::support::{FREQUENT_FAULT, Sandbox, field};

const SIGN: &str = "\
define i32 @sign(i32 %x) {
  %negative = icmp slt i32 %x, 0
  %tripled = mul i32 %x, 3
  %mask = sext i1 %negative to i32
  %mixed = xor i32 %mask, %tripled
  ret i32 %mixed
}
";

#[test]
fn each_function_is_compared_inconclusive_or_unsupported() {
    let sandbox = Sandbox::new();
    let others = "define i32 @stuck() {\n  unreachable\n}\n\
                  define x86_fp80 @wide(x86_fp80 %x) {\n  ret x86_fp80 %x\n}\n\
                  define void @idle() {\n  ret void\n}\n";
    sandbox.write("mixed.ll", format!("{SIGN}{others}"));
    let result = sandbox.run("check mixed.ll --json").exits(0).json();
    let counts = ["functions", "compared", "inconclusive", "unsupported"].map(|name| &result[name]);
    assert_eq!(counts, [4, 2, 1, 1]);
    let listing = sandbox.run("check mixed.ll").says("mixed.ll:8: @stuck: inconclusive");
    listing.says("x86_fp80").says("@idle: compared: nothing defined to observe");
    assert!(!sandbox.path("phidiff-out").exists());
}

#[test]
fn a_finding_with_made_up_inputs_is_saved_as_a_case() {
    let sandbox = Sandbox::new();
    sandbox.write("cases/sign.ll", SIGN);
    let line = format!("check --plant {FREQUENT_FAULT} --json");
    let found = sandbox.run(&format!("{line} cases")).exits(1).json();
    let file = &field(&found["findings"], "file")[0];
    assert!(sandbox.read(file).contains("; call: @"));
    let again = sandbox.run(&format!("{line} {file}")).exits(1).json();
    assert_eq!(field(&again["findings"], "id"), field(&found["findings"], "id"));
    assert_eq!(&field(&again["findings"], "file")[0], file);
}

#[test]
fn a_stated_result_must_be_the_interpreters() {
    let sandbox = Sandbox::new();
    sandbox.write("right.ll", format!("; call: @sign(i32 -1) == 2\n{SIGN}"));
    sandbox.run("check right.ll").exits(0);
    sandbox.write("wrong.ll", format!("\n; call: @sign(i32 -1) == 3\n{SIGN}"));
    sandbox.run("check wrong.ll").exits(2).says("wrong.ll:2");
    sandbox.run("run wrong.ll").exits(2).says("wrong.ll:2");
}

#[test]
fn a_bad_file_is_an_error_that_does_not_stop_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.write("all/a.ll", "define i32 @f() {\n  ret i32 %nothing\n}\n");
    sandbox.write("all/b.ll", SIGN);
    let ran = sandbox.run("check all missing.ll --json").exits(2).says("a.ll:2").says("missing.ll");
    assert_eq!(ran.json()["compared"], 1);
    sandbox.run(&format!("check all --plant {FREQUENT_FAULT}")).exits(1);
}

#[test]
fn checking_nothing_is_no_pass() {
    let sandbox = Sandbox::new();
    sandbox.write("folder/notes.txt", "");
    sandbox.run("check folder").exits(2).says("no .ll files");
    sandbox.write("empty.ll", "declare void @f()\n");
    sandbox.run("check empty.ll").exits(2).says("nothing was compared");
}

#[test]
fn a_case_file_chooses_no_fault_and_no_unknown_flag() {
    let sandbox = Sandbox::new();
    sandbox.write("plant.ll", format!("; plant: {FREQUENT_FAULT}\n; llc: /bin/false\n{SIGN}"));
    sandbox.run("check plant.ll").exits(0);
    sandbox.write("flags.ll", format!("; backend: llvm\n; flags: -O2 -o=stolen\n{SIGN}"));
    sandbox.run("check flags.ll").exits(2).says("flags.ll:2").says("--flags");
    assert!(!sandbox.path("stolen").exists());
}

#[test]
fn reduce_keeps_the_failure_and_refuses_a_passing_file() {
    let sandbox = Sandbox::new();
    sandbox.write("sign.ll", SIGN);
    sandbox.run("reduce sign.ll -o small.ll").exits(2).says("no failure");
    assert!(!sandbox.path("small.ll").exists());
    sandbox.run(&format!("reduce sign.ll -o small.ll --plant {FREQUENT_FAULT}")).exits(0);
    let small = sandbox.read("small.ll");
    assert!(small.contains("sext i1") && !small.contains("mul"), "{small}");
    sandbox.run(&format!("check small.ll --plant {FREQUENT_FAULT}")).exits(1);
    sandbox.run("check small.ll").exits(0);
}

#[test]
fn reduce_makes_a_case_of_a_fuzzers_bytes() {
    let sandbox = Sandbox::new();
    let reduces = |seed| {
        let mut bytes = vec![0; 8192];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        sandbox.write("artefact", bytes);
        sandbox.run(&format!("reduce --bytes artefact -o small.ll --plant {FREQUENT_FAULT}")).status
            == 0
    };
    assert!((0..300).any(reduces));
    sandbox.run(&format!("check small.ll --plant {FREQUENT_FAULT}")).exits(1);
}
