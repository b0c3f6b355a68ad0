//! How a user's file chooses its compiler, and what its verdicts say of that.

use serde_json::Value;

use crate::support::{FREQUENT_FAULT, Sandbox, field};

const TWICE: &str = "define i32 @twice(i32 %x) {\n  %r = shl i32 %x, 1\n  ret i32 %r\n}\n";
pub const MASK: &str = "\
define i32 @mask(i32 %x) {
  %negative = icmp slt i32 %x, 0
  %mask = sext i1 %negative to i32
  ret i32 %mask
}
";

fn sandbox(head: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("f.ll", format!("{head}\n{TWICE}"));
    sandbox
}

/// "llvm aarch64 -O0|-O2" for each result.
fn setups(result: &Value) -> Vec<String> {
    let setup = |one: &Value| {
        let configs = one["configs"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let [backend, target] = ["backend", "target"].map(|name| one[name].as_str().unwrap());
        format!("{backend} {target} {}", configs.collect::<Vec<_>>().join("|"))
    };
    result["results"].as_array().unwrap().iter().map(setup).collect()
}

#[test]
fn a_verdict_names_its_back_end_target_and_executor() {
    let sandbox = Sandbox::new();
    sandbox.write("f.ll", MASK);
    sandbox.run("check f.ll").exits(0).says("[builtin (").says("x86-32").says(", unicorn]");
    let line = format!("check f.ll --plant {FREQUENT_FAULT}");
    sandbox.run(&line).exits(1).says("seen on builtin").says("x86-32, unicorn");
    let result = sandbox.run(&format!("{line} --json")).json();
    assert_eq!(result["results"][0]["exec"][0], "unicorn");
    assert_eq!(result["findings"][0]["exec"], "unicorn");
    sandbox.run("gate f.ll --cases 0").exits(0).says("1 function: builtin (");
    let gate = sandbox.run("gate f.ll --cases 0 --json").json();
    assert_eq!(gate["corpus"]["results"][0]["target"], "x86-32");
}

#[test]
fn a_triple_chooses_the_target_and_a_back_end_that_has_it() {
    let sandbox = sandbox("target triple = \"arm64-apple-macosx14.0.0\"");
    sandbox.write("other.toml", "backend = 'llvm'\ntarget = 'riscv64'");
    for options in ["", "--config other.toml"] {
        let ran = sandbox.run(&format!("check f.ll --flags=-O1 {options}")).exits(0);
        ran.says("is tested as Linux").says("[llvm (").says("aarch64, '-O1', unicorn]");
    }
    let builtin = sandbox.run("check f.ll --backend builtin").exits(0);
    builtin.says("was written for `arm64-apple").says("x86-32");
}

#[test]
fn run_lines_choose_targets_and_flags() {
    let sandbox = sandbox(
        "; RUN: llc -mtriple=aarch64-linux-gnu -O0 -verify-machineinstrs < %s 2>&1 | FileCheck %s\n\
         ; RUN: llvm-as <%s|llc -mtriple aarch64-linux-gnu -mcpu cortex-a53 \\\n\
         ; RUN:   -asm-verbose=false -o - -O1 >%t && FileCheck %s < %t\n\
         ; RUN: llc -march=x86-64 %s -filetype=obj -o stolen\n\
         ; RUN: llc -mtriple=sparc %s\n\
         ; RUN: not llc -mtriple=riscv64 %s\n\
         ; RUN: opt -passes=verify %s",
    );
    let result = sandbox.run("check f.ll --json").exits(0).json();
    assert_eq!(
        setups(&result),
        ["llvm aarch64 -O0|-mcpu=cortex-a53 -O1", "llvm x86-64 -O2 -mcpu="]
    );
    assert!(!sandbox.path("stolen").exists());
    let one = sandbox.run("check f.ll --target x86-64 --flags=-O1 --json").exits(0);
    assert_eq!(setups(&one.json()), ["llvm x86-64 -O1"]);
    let one = one.says("RUN lines 1, 2 are left out").says("RUN line 5 is left out");
    one.says("for llc to fail").says("flags of RUN lines are overruled");
}

#[test]
fn a_header_wins_over_run_lines() {
    let sandbox = sandbox("; RUN: llc -mtriple=aarch64 -O0 %s\n; target: riscv64\n; flags: -O1");
    let ran = sandbox.run("check f.ll --json").exits(0).says("RUN line 1 is left out");
    assert_eq!(setups(&ran.json()), ["llvm riscv64 -O1"]);
}

#[test]
fn a_run_line_is_a_strangers_too() {
    let sandbox = sandbox("; RUN: llc -O1 %s\n; RUN: llc -stats -info-output-file=stolen %s");
    let ran = sandbox.run("check f.ll --json").exits(2).says("f.ll:2").says("--flags");
    assert_eq!(setups(&ran.json()), ["llvm x86-64 -O1 -mcpu="]);
    assert!(!sandbox.path("stolen").exists());
}

#[test]
fn a_file_for_an_unknown_architecture_is_not_tested_as_another() {
    for head in [
        "target triple = \"sparcv9-unknown-linux-gnu\"",
        "target triple = \"x86_64-unknown-linux-gnux32\"",
        "; RUN: llc -march=hexagon < %s",
    ] {
        let sandbox = sandbox(head);
        for options in ["", "--backend llvm"] {
            let ran = sandbox.run(&format!("check f.ll {options}")).exits(2);
            ran.says("@twice: unsupported").says("which phidiff cannot test");
        }
        let forced = sandbox.run("check f.ll --backend builtin --target x86-32").exits(0);
        forced.says("which phidiff cannot test");
    }
}

#[test]
fn the_user_cannot_name_what_cannot_be_tested() {
    for triple in ["x86_64-pc-windows-msvc", "aarch64-linux-gnu_ilp32", "sparc-linux"] {
        let sandbox = sandbox("");
        sandbox.write("header.ll", format!("; target: {triple}\n{TWICE}"));
        sandbox.write("t.toml", format!("target = '{triple}'"));
        for line in [
            format!("check f.ll --target {triple}"),
            format!("check f.ll '--flags=-O2 -mtriple {triple}'"),
            format!("fuzz --cases 1 --flags=-mtriple={triple}"),
            "check f.ll --config t.toml".to_owned(),
            "check header.ll".to_owned(),
        ] {
            sandbox.run(&format!("{line} --backend llvm")).exits(2).says(&format!("`{triple}`"));
        }
    }
}

#[test]
fn a_triple_among_the_flags_is_the_target() {
    let (sandbox, line) = (sandbox(""), "check f.ll --backend llvm '--flags=-O1 -march=riscv64'");
    assert_eq!(setups(&sandbox.run(&format!("{line} --json")).json()), ["llvm riscv64 -O1"]);
    sandbox.run(&format!("{line} --target aarch64")).exits(2).says("are for riscv64");
}

#[test]
fn header_keys_have_any_letter_case_and_near_misses_are_errors() {
    let shouting =
        sandbox("; BACKEND: LLVM\n; Target: aarch64\n; Flags: -O1\n; Call: @twice(2) == 4");
    assert_eq!(setups(&shouting.run("check f.ll --json").exits(0).json()), ["llvm aarch64 -O1"]);
    for (line, meant) in [
        ("; flag: -O2", "; flags: -O2"),
        ("; flags = -O2", "; flags: -O2"),
        ("; taget: aarch64", "; target: aarch64"),
        ("; back-end: llvm", "; backend: llvm"),
        ("; call @twice(i32 2) == 4", "; call: @twice(i32 2) == 4"),
        ("; call twice(i32 2) == 4", "; call: @twice(i32 2) == 4"),
        ("; call @twice(i32 2) = 4", "; call: @twice(i32 2) == 4"),
        ("; call i32 @twice(i32 2) -> 4", "; call: @twice(i32 2) == 4"),
        ("; flag: -O0 -mcpu cortex-a53", "; flags: -O0 -mcpu cortex-a53"),
        (";; call: @twice(i32 2)", "; call: @twice(i32 2)"),
        ("@g = global i8 0 ; noise: 7", "; noise: 7"),
    ] {
        sandbox(line).run("check f.ll").exits(2).says("f.ll:1").says(&format!("mean `{meant}`"));
    }
}

#[test]
fn prose_stays_a_comment() {
    let prose = "; RUN: true | FileCheck %s --check-prefixes=CHECK,CALL\n; CALL: @twice(i32 2)\n\
                 ; Target: the block after the loop\n; Flags:\n; call void @twice(i32 2)\n\
                 ; Call @twice(2) before the store\n; target triple = \"sparc\"\n; calls: many\n\
                 ;; flags: none of them are live\n; Backend bug\n; flag - set on overflow\n\
                 ; call: is lowered to a jump\n; target: the branch target is aligned\n\
                 ; call f(x) == 0 is folded away\n; call void @twice(i32 2) ; x = 1";
    sandbox(prose).run("check f.ll").exits(0);
}

#[test]
fn a_mistyped_value_is_no_prose() {
    for line in [
        "; target: arch64",
        "; target: aarch64 with some features",
        "; call: twice(1)",
        "; call: double twice(double inf, double nan)",
        "; backend: crane lift",
    ] {
        sandbox(line).run("check f.ll").exits(2).says("f.ll:1");
    }
}

#[test]
fn other_address_spaces_of_code_are_unsupported_and_no_error() {
    let text = "declare void @far() addrspace(1)\n\
                define void @caller() { call addrspace(1) void @far() ret void }\n\
                define void @named(ptr addrspace(\"A\") %p) { ret void }";
    let summary = sandbox(text).run("check f.ll --json").exits(0).json();
    let statuses = field(&summary["results"], "status");
    assert_eq!(statuses.iter().filter(|it| *it == "unsupported").count(), 2, "{summary}");
}
