//! Files that show a finding with `llc` and a C compiler alone.
//!
//! `repro.ll` is the program. `driver.c` makes its calls and compares what the interpreter expects,
//! and `globals.ld` puts the globals at the addresses that those expectations assume.
//! `repro.sh` exits with 1 only if it sees the finding's own failure, and with 2 on any other.

use phidiff_ir::{Case, Linkage, Printer, Symbol, Target};
use phidiff_machine::{Aspect, c_can_call};
use phidiff_oracle::{GLOBALS_BASE, PADDING_BYTE, Reference, wrap_calls};

use super::target::{LlvmTarget, Runner};
use super::{LlcInvocation, driver};
use crate::external::{ExternalCompiler, NO_OBJECT, signal_name};
use crate::{Attachment, CompileFailure, CompileFailureKind, ObservedFailure};

/// Names that the driver or the C library needs for itself.
const RESERVED: &str = "main write _start say hex bits check check_nan wrong outside_calls memory \
    initial first_byte system_call";

pub fn files(llc: &LlcInvocation, case: &Case, observed: ObservedFailure) -> Vec<Attachment> {
    let (target, record) = (llc.target(), llc.llvm.record());
    let case = linkable(case, target);
    let mut printer = Printer::new(llc.dialect());
    printer.module(&case.module, "");
    let mut files = vec![("repro.ll", printer.finish() + record.module_flags)];
    let script = match observed {
        ObservedFailure::Compiler(failure) => opening(&llc.verifying()) + &watch_compiler(failure),
        ObservedFailure::Machine(difference) => {
            let reference = Reference::new(&case, target).ok();
            let driven = reference.and_then(|it| Some((driver::write(&it)?, it)));
            let run = match driven.zip(record.runner) {
                Some(((driver, reference), runner)) => {
                    files.push(("driver.c", driver));
                    let has_globals = !case.module.globals.is_empty();
                    files.extend(has_globals.then(|| ("globals.ld", linker_script(&reference))));
                    link_and_run(record, runner, has_globals, llc.dialect())
                        + &judge_run(difference.aspect)
                }
                None => {
                    "trouble 'C cannot make and check these calls, so nothing was run'\n".into()
                }
            };
            opening(&llc.with("-verify-machineinstrs=0")) + &run
        }
    };
    files.push(("repro.sh", script));
    files.into_iter().map(|(name, contents)| Attachment { name: name.into(), contents }).collect()
}

/// The script's settings and functions.
fn opening(llc: &LlcInvocation) -> String {
    // A bare name is looked up again, so that the script works on another machine.
    let (name, path) = (&llc.llvm.llc.name, llc.llvm.llc.path.to_string_lossy());
    let program = quote(if name.contains('/') { &path } else { name });
    let flags = quote(&llc.flags.words().join(" "));
    format!(
        "#!/bin/sh\n# Exits with 1 while the bug is there, with 0 if it is not, and with 2 if it cannot tell.\n\
         [ -n \"$LLC\" ] || LLC={program}\nFLAGS={flags}\n{}\n",
        include_str!("repro.sh")
    )
}

/// The part of the script for a bug that shows in `llc` itself.
fn watch_compiler(failure: &CompileFailure) -> String {
    let said = |text: &str| format!("said {}", quote(text));
    let pass = failure.pass.iter();
    let conditions: Vec<_> = match failure.kind {
        CompileFailureKind::Hang => vec!["[ $status = 124 ]".to_owned()],
        CompileFailureKind::Verifier => {
            let pass = pass.map(|pass| said(&format!("# After {pass}")));
            pass.chain([has_message(&failure.signature)]).collect()
        }
        CompileFailureKind::Crash if failure.signature == NO_OBJECT => {
            vec!["[ $status = 0 ]".to_owned()]
        }
        CompileFailureKind::Crash => {
            let own = ["[ $status != 124 ]".to_owned(), is_crash(&failure.signature)];
            own.into_iter().chain(pass.map(|pass| said(pass))).collect()
        }
    };
    let is_the_bug = conditions.join(" && ");
    // Some failures come only in some runs.
    let runs = if failure.kind == CompileFailureKind::Hang { 1 } else { 20 };
    format!(
        r#"run=0
while [ $((run += 1)) -le {runs} ]; do
  compile <"$here/repro.ll"
  [ $status = 0 ] && is_object && continue
  {is_the_bug} && exit 1
  trouble "$LLC fails in another way"
done
echo "$LLC compiles it"
"#
    )
}

/// A shell condition for a crash with this signature, which is a message, or else a signal with
/// the function that got it, or else an exit status.
fn is_crash(signature: &str) -> String {
    let (name, frame) = signature.split_once(" in ").unwrap_or((signature, ""));
    let signals = (1..=64).filter(|signal| signal_name(*signal) == name).map(|signal| 128 + signal);
    let code = signature.strip_prefix("exit status: ").and_then(|code| code.parse().ok());
    let statuses: Vec<_> = signals.chain(code).map(|it| format!("[ $status = {it} ]")).collect();
    if statuses.is_empty() {
        return has_message(signature);
    }
    let frame = if frame.is_empty() { String::new() } else { format!(" && said {}", quote(frame)) };
    let any_message = "LLVM ERROR|Assertion |UNREACHABLE|error: |Bad machine code";
    format!("{{ {}; }} && ! said_like '{any_message}'{frame}", statuses.join(" || "))
}

/// A shell condition for a message with this signature.
fn has_message(signature: &str) -> String {
    let operation = signature.strip_prefix("Cannot select: ").filter(|rest| !rest.contains(' '));
    if let Some(operation) = operation {
        let operation = operation.replace(|c: char| !c.is_ascii_alphanumeric(), ".");
        return format!("said_like 'Cannot select: ([^=]* = )?{operation}([ <]|$)'");
    }
    // A signature lacks the message's names, has `N` for each number, and joins these two lines.
    let lines = match signature.find("UNREACHABLE") {
        Some(second) => vec![&signature[..second], &signature[second..]],
        None => vec![signature],
    };
    let condition = |line: &str| {
        let words = line.split(|c: char| !c.is_ascii_alphabetic() || c == 'N');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        format!("said_like '{}'", words.join(".*"))
    };
    lines.into_iter().map(condition).collect::<Vec<_>>().join(" && ")
}

/// The case with names and signatures that C and a linker script can use.
fn linkable(case: &Case, target: Target) -> Case {
    let mut case = case.clone();
    wrap_calls(&mut case, |signature| c_can_call(target, signature));
    let is_plain = |name: &str| {
        !name.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
            && RESERVED.split(' ').all(|reserved| reserved != name)
    };
    let (globals, functions) =
        (case.module.globals.values_mut(), case.module.functions.values_mut());
    let names = globals.map(|it| &mut it.name).chain(functions.map(|it| &mut it.name));
    for (number, name) in names.enumerate().filter(|(_, name)| !is_plain(name)) {
        *name = format!("renamed.{number}");
    }
    for call in &case.calls {
        let mut named = vec![Symbol::Function(call.function)];
        call.args.iter().for_each(|arg| arg.for_each_symbol(&mut |symbol| named.push(symbol)));
        for symbol in named {
            if let Symbol::Function(function) = symbol {
                case.module.functions[function].linkage = Linkage::External;
            }
        }
    }
    case
}

fn linker_script(reference: &Reference) -> String {
    let mut script = format!("SECTIONS {{\n  .globals {GLOBALS_BASE:#x} : {{\n    *(.globals)\n");
    for (id, global) in &reference.case.module.globals {
        let (name, address) = (&global.name, reference.map.address(id));
        let contents = match global.initializer {
            Some(_) => format!("*(.*data.{name} .*bss.{name} .data.rel.ro.{name})"),
            None => format!("\"{name}\" = .;"),
        };
        script += &format!("    . = ABSOLUTE({address:#x}); {contents}\n");
    }
    let end = GLOBALS_BASE + reference.map.size() as u64;
    let fill = u32::from_ne_bytes([PADDING_BYTE; 4]);
    script + &format!("    . = ABSOLUTE({end:#x});\n  }} ={fill:#x}\n}} INSERT AFTER .bss;\n")
}

fn link_and_run(target: &LlvmTarget, runner: Runner, has_globals: bool, llvm: u32) -> String {
    let script = if has_globals { r#" -T "$here/globals.ld""# } else { "" };
    let sources = format!(r#"-w "$here/driver.c" "$work/repro.o"{script} -o "$work/repro""#);
    let (link, run) = match runner {
        Runner::Host(machine) => {
            (format!("${{CC:-cc}} {machine} -no-pie {sources} -lm -latomic"), "bounded".to_owned())
        }
        Runner::Qemu { architecture, cpu } => {
            let (gcc, triple) = (format!("{architecture}-linux-gnu-gcc"), target.triple);
            let link = format!(
                r#"if command -v {gcc} >/dev/null; then
  {gcc} -static {sources} -lm -latomic
else # Without a cross compiler there is no C library, which most cases do not need.
  "${{CLANG:-$(command -v clang || command -v clang-{llvm} || ls /usr/bin/clang-[0-9]* | tail -1)}}" \
    --target={triple} -ffreestanding -nostdlib -static -fuse-ld=lld {sources}
fi"#
            );
            let run = format!(
                r#"QEMU=${{QEMU:-qemu-{architecture}}}
"$QEMU" -cpu help | grep -qw max && cpu=max || cpu={cpu}
bounded "$QEMU" -cpu "${{QEMU_CPU:-$cpu}}""#
            );
            (link, run)
        }
    };
    format!(
        r#"compile <"$here/repro.ll"
[ $status = 0 ] || trouble "$LLC does not compile it"
{link} || trouble "it cannot be linked"
{run} "$work/repro" >"$work/said"
cat "$work/said"
"#
    )
}

/// qemu exits with 1 on its own errors, so the driver's words count and not its status.
fn judge_run(aspect: Aspect) -> String {
    // An illegal instruction is a trap, or else one that this processor lacks.
    let illegal = if aspect == Aspect::Fault { " 132 |" } else { "" };
    format!(
        r#"if said ': expected 0x' || said 'an unexpected call'; then exit 1; fi
case $status in
  0) ;;
  124 |{illegal} 133 | 135 | 136 | 139) exit 1 ;; # It ran on, trapped or faulted.
  *) trouble "it could not be run here (status $status)" ;;
esac
"#
    )
}

/// The text as one shell word.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
