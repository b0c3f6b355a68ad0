//! `repro.sh`, run as a user would run it.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::llvm::{MISCOMPILE, real_llc, with_llc};
use crate::support::{Ran, Sandbox, field};

const STORE: &str = "@g = global i8 0
    define void @f(i8 %x) { %y = add i8 %x, 1 store i8 %y, i8* @g ret void }";

/// The script of the one finding of a compiler that runs `script`, and has a space in its path.
fn finding(script: &str, target: &str) -> (Sandbox, PathBuf) {
    let sandbox = with_llc(script);
    sandbox.write_program("my build/llc", &sandbox.read("llc"));
    sandbox.write("store.ll", STORE);
    let line = format!("check store.ll --llc 'my build/llc' --target {target} --flags=-O2 --json");
    let summary = sandbox.run(&line).exits(1).json();
    let script = sandbox.path(&field(&summary["findings"], "file")[0]).with_file_name("repro.sh");
    (sandbox, script)
}

fn run(script: &Path, folder: impl AsRef<Path>, settings: &[(&str, &str)]) -> Ran {
    let mut command = Command::new(script);
    command.current_dir(folder).envs(settings.iter().copied()).output().unwrap().into()
}

#[test]
fn wrong_code_alone_gives_status_1() {
    let (sandbox, script) = finding(MISCOMPILE, "x86-64");
    run(&script, "/", &[]).exits(1).says("expected 0x");
    run(&script, "/", &[("LLC", &real_llc())]).exits(0).says("are right");
    run(&script, sandbox.path(""), &[("LLC", "my build/llc")]).exits(1);
    run(&script, "/", &[("LLC", "./none")]).exits(2);
    run(&script, "/", &[("CC", "false")]).exits(2).says("cannot be linked");
    let crashing = with_llc("case $text in *define*) exit 1;; esac");
    run(&script, crashing.path(""), &[("LLC", "./llc")]).exits(2);
}

#[test]
fn a_crash_alone_gives_status_1() {
    let (_sandbox, script) = finding("case $text in *' = add '*) kill -SEGV $$;; esac", "aarch64");
    run(&script, "/", &[]).exits(1);
    run(&script, "/", &[("LLC", &real_llc())]).exits(0);
    run(&script, "/", &[("LLC", "false")]).exits(2);
    for other in ["exit 137", "text=unreadable", "echo Bad machine code >&2; exit 1"] {
        let other = with_llc(&format!("case $text in *define*) {other};; esac"));
        run(&script, other.path(""), &[("LLC", "./llc")]).exits(2);
    }
}

#[test]
fn foreign_code_runs_under_qemu_with_its_extensions() {
    for target in ["aarch64", "riscv64"] {
        let (sandbox, script) = finding(MISCOMPILE, target);
        // Stand-ins for the cross compiler, and for a qemu that fails with status 1.
        sandbox.write_program(&format!("bin/{target}-linux-gnu-gcc"), "#!/bin/sh\n");
        sandbox.write_program(&format!("bin/qemu-{target}"), "#!/bin/sh\necho \"$1=$2\"; exit 1");
        let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
        let cpu = if target == "aarch64" { "-cpu=max" } else { "-cpu=rv64,v=true" };
        run(&script, "/", &[("PATH", &path)]).exits(2).says(cpu);
    }
}

#[test]
fn a_failure_with_another_message_gives_status_2() {
    let fail = |message: &str, end: &str| {
        let pass = "Running pass 'Select' on function '@f'";
        format!("case $text in *' = add '*) echo \"{message}\n{pass}\" >&2; {end};; esac")
    };
    let (error, segfault) = ("exit 1", "kill -SEGV $$");
    let failures = [
        fail("LLVM ERROR: Cannot select: t5: i8 = add t1, t2", error),
        fail("LLVM ERROR: Cannot select: t5: i8 = addc t1, t2", error),
        fail("LLVM ERROR: No room for %v3 in 12 slots (of [x])", error),
        fail("LLVM ERROR: out of memory", "kill -ABRT $$"),
        fail("*** Bad machine code: Using an undefined physical register ***", error),
        fail("*** Bad machine code: Too few operands ***", error),
        fail("", segfault),
        fail("", "kill -ABRT $$"),
    ];
    let compilers = failures.each_ref().map(|script| with_llc(script));
    for own in [0, 2, 4, 6, 7] {
        let (_sandbox, script) = finding(&failures[own], "aarch64");
        for (index, compiler) in compilers.iter().enumerate() {
            let status = run(&script, compiler.path(""), &[("LLC", "./llc")]).status;
            assert_eq!(status, if index == own { 1 } else { 2 }, "{own} with {index}");
        }
    }
}

#[test]
fn a_crash_shows_without_seq() {
    let (sandbox, script) = finding("case $text in *' = add '*) kill -SEGV $$;; esac", "aarch64");
    sandbox.write_program("bin/seq", "#!/bin/sh\nexit 127");
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    run(&script, "/", &[("PATH", &path)]).exits(1);
}

#[test]
fn output_that_is_no_object_gives_status_1() {
    let cut_short = format!("echo \"$text\" | {} \"$@\" | head -c 200", real_llc());
    for output in ["echo garbage", "true", &cut_short] {
        let broken = format!("case $text in *' = add '*) {output}; exit 0;; esac");
        let (_sandbox, script) = finding(&broken, "aarch64");
        run(&script, "/", &[]).exits(1);
        run(&script, "/", &[("LLC", &real_llc())]).exits(0);
    }
}
