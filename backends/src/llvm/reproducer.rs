//! Files that show a finding with `llc` and a C compiler alone.
//!
//! `repro.ll` is the program. `driver.c` makes its calls and compares what the interpreter expects,
//! and `globals.ld` puts the globals at the addresses that those expectations assume.

use phidiff_ir::{Case, Linkage, Printer, Signature, Symbol, Target};
use phidiff_oracle::{GLOBALS_BASE, PADDING_BYTE, Reference, harness_can_call, wrap_calls};

use super::{driver, flags::triple, module_flags};
use crate::Attachment;

/// Names that the driver or the C library needs for itself.
const RESERVED: &str = "main write _start say hex bits check check_nan wrong outside_calls memory \
    initial first_byte system_call";

/// A compiler or a program that never ends, or never stops writing, must fail the script too.
const BOUNDED: &str = r#"ulimit -f 262144
bounded() {
  timeout "${LIMIT:-20}" "$@" && return
  [ $? != 124 ] || echo "$* did not end in ${LIMIT:-20} seconds"
  return 1
}
"#;

/// `llc` is the command with its options, and `llvm` its major version.
pub fn files(case: &Case, target: Target, llc: &str, llvm: u32) -> Vec<Attachment> {
    let case = linkable(case, target);
    let mut printer = Printer::new(llvm);
    printer.module(&case.module, "");
    let mut files = vec![("repro.ll", printer.finish() + module_flags(target))];
    let mut script =
        format!("#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit 2\nLLC=${{LLC:-{}}}\n", quote(llc));
    script += BOUNDED;
    script += "bounded $LLC -verify-machineinstrs repro.ll -o /dev/null || status=1\n";
    let reference = Reference::new(&case, target).ok().filter(|_| target.runs());
    if let Some((reference, driver)) = reference.and_then(|it| driver::write(&it).map(|c| (it, c)))
    {
        files.push(("driver.c", driver));
        let has_globals = !case.module.globals.is_empty();
        files.extend(has_globals.then(|| ("globals.ld", linker_script(&reference))));
        script += "bounded $LLC repro.ll -o repro.o || exit 1\n";
        script += &link_and_run(target, if has_globals { " -Wl,-T,globals.ld" } else { "" }, llvm);
    } else if target.runs() {
        script += "echo 'C cannot make and check these calls, so nothing was run.'\n";
        script += "status=${status:-2}\n";
    }
    files.push(("repro.sh", script + "exit ${status:-0}\n"));
    files.into_iter().map(|(name, contents)| Attachment { name: name.into(), contents }).collect()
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

/// On riscv64, C passes a vector in two registers, and LLVM IR passes each lane on its own.
pub fn c_can_call(target: Target, signature: &Signature) -> bool {
    let has_vector = signature.params.iter().chain(&signature.result).any(|it| it.ty.is_vector());
    harness_can_call(target, signature) && !(target == Target::Riscv64 && has_vector)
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

fn link_and_run(target: Target, script: &str, llvm: u32) -> String {
    let sources = format!("-w driver.c repro.o{script} -o repro");
    let (build, runner) = match target {
        Target::X86_32 | Target::X86_64 => {
            let machine = if target == Target::X86_32 { "-m32 -msse2" } else { "-m64" };
            (format!("${{CC:-cc}} {machine} -no-pie {sources} -lm -latomic"), String::new())
        }
        _ => {
            let (gcc, triple) = (format!("{target}-linux-gnu-gcc"), triple(target));
            let build = format!(
                "if command -v {gcc} >/dev/null; then\n  \
                   {gcc} -static {sources} -lm -latomic\n\
                 else # Without a cross compiler there is no C library, which most cases do not need.\n  \
                   ${{CLANG:-$(command -v clang clang-{llvm} || ls /usr/bin/clang-[0-9]* | tail -1)}} \\\n    \
                   --target={triple} -ffreestanding -nostdlib -static -fuse-ld=lld {sources}\n\
                 fi"
            );
            (build, format!("qemu-{target} "))
        }
    };
    format!("{build} || exit ${{status:-2}}\nbounded {runner}./repro || status=1\n")
}

/// The command as one shell word, which the script splits again at spaces and nowhere else.
fn quote(command: &str) -> String {
    format!("'{}'", command.replace('\'', r"'\''"))
}
