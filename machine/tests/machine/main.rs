//! The loader and both executors, on code that the real `llc` compiles or assembles.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod arbiter;
mod calls;
mod conventions;
mod emulator;
mod extensions;
mod floats;
mod hostile;
mod library;
mod loader;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod native;
mod placement;
mod rival;
mod stack;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod trace;
mod visibility;
mod wrong_code;

use std::io::Write;
use std::process::{Command, Stdio};

use phidiff_ir::Target::{self, Aarch64, Riscv64, X86_32, X86_64};
use phidiff_machine::{Aspect, Code, Difference, ExecError, ExecKind, Executor, Verdict};
use phidiff_oracle::Reference;

const TARGETS: [Target; 4] = [X86_32, X86_64, Aarch64, Riscv64];
const SECTIONS: &str = "-function-sections -data-sections -enable-global-merge=false";

/// The object that the newest `llc` that reads opaque pointers makes of `text`.
fn object(target: Target, flags: &str, text: &str) -> Vec<u8> {
    let names = (15..=22).rev().map(|version| format!("llc-{version}")).chain(["llc".to_owned()]);
    let llc =
        names.filter_map(|name| which::which(name).ok()).next().expect("ci/test installs llc");
    let machine = match target {
        X86_32 => "-mtriple=i686-linux-gnu -mattr=+sse4.1",
        X86_64 => "-mtriple=x86_64-linux-gnu",
        Aarch64 => "-mtriple=aarch64-linux-gnu",
        _ => "-mtriple=riscv64-linux-gnu -mattr=+m,+a,+f,+d,+c -target-abi=lp64d",
    };
    let mut child = Command::new(llc)
        .args([machine, flags, "-filetype=obj"].into_iter().flat_map(str::split_whitespace))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // Before LLVM 20, small riscv globals would otherwise share a section.
    let no_small_data = "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"SmallDataLimit\", i32 0}";
    writeln!(child.stdin.take().unwrap(), "{text}\n{no_small_data}").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "llc failed on {target} {flags}:\n{text}");
    output.stdout
}

fn compile(target: Target, flags: &str, text: &str) -> Code {
    Code::from_elf(&object(target, flags, text), target).unwrap()
}

/// Assembles the function `f` from statements that semicolons separate, in Intel syntax on x86.
fn assemble(target: Target, statements: &str) -> Code {
    let syntax = if matches!(target, X86_32 | X86_64) { ".intel_syntax noprefix" } else { "" };
    let lines = [syntax, "f:"].into_iter().chain(statements.split(';'));
    let text: String = lines.map(|line| format!("module asm \"{}\"\n", line.trim())).collect();
    compile(target, "", &text)
}

fn check_on(kind: ExecKind, target: Target, text: &str, code: &Code) -> Result<Verdict, ExecError> {
    let case = phidiff_ir::parse(text).unwrap().case;
    let reference = Reference::new(&case, target).unwrap();
    assert!(!case.calls.is_empty());
    for run in &reference.runs {
        assert!(run.is_ok(), "{:?} in\n{text}", run.as_ref().err());
    }
    Ok(Executor::new(target, kind)?.check(&reference, code)?.verdict)
}

fn emulate(target: Target, text: &str, code: &Code) -> Verdict {
    check_on(ExecKind::Unicorn, target, text, code).unwrap()
}

/// The verdict that every executor that can run the code agrees on.
fn check(target: Target, text: &str, code: &Code) -> Verdict {
    let emulated = emulate(target, text, code);
    match (check_on(ExecKind::Native, target, text, code), &emulated) {
        (Err(ExecError::NotNative), _) => {}
        (Ok(Verdict::Differs(native)), Verdict::Differs(emulated)) => {
            assert_eq!(native.aspect, emulated.aspect, "{native} but {emulated}");
        }
        (native, _) => assert_eq!(native.unwrap(), emulated),
    }
    emulated
}

#[track_caller]
fn assert_agrees(target: Target, flags: &str, text: &str) {
    let verdict = check(target, text, &compile(target, flags, text));
    assert_eq!(verdict, Verdict::Agrees, "{target} {flags}");
}

#[track_caller]
fn difference(verdict: Verdict, aspect: Aspect) -> Difference {
    match verdict {
        Verdict::Differs(difference) if difference.aspect == aspect => *difference,
        other => panic!("expected a difference in {aspect}, got {other:?}"),
    }
}

/// Judges the code of an altered program by the original.
#[track_caller]
fn check_altered(target: Target, text: &str, from: &str, to: &str) -> Verdict {
    assert!(text.contains(from));
    check(target, text, &compile(target, SECTIONS, &text.replace(from, to)))
}
