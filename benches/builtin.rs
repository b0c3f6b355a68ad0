//! The built-in compiler's figures: `cargo bench --bench builtin [-- code|speed|scaling]`.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use phidiff_backends::{BackendSpec, Compiled};
use phidiff_compiler::{FEATURES, Options, compile};
use phidiff_generator::{Settings, seeded};
use phidiff_ir::{Case, Feature, FeatureSet, Printer, Target};
use phidiff_machine::{ExecKind, Executor};
use phidiff_oracle::Reference;
use rustix::time::{ClockId, clock_gettime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TARGET: Target = Target::X86_32;
const CASES: u64 = 500;

type Part = fn() -> Result<()>;

fn main() -> Result<()> {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let parts: [(_, Part); 3] = [("code", code), ("speed", speed), ("scaling", scaling)];
    for (name, part) in parts {
        if wanted.as_deref().is_none_or(|wanted| wanted == name) {
            part()?;
        }
    }
    Ok(())
}

fn cases(features: FeatureSet) -> Vec<Case> {
    (0..CASES)
        .map(|number| seeded(&Settings { target: TARGET, features, llvm: None }, 1, number))
        .collect()
}

/// The machine instructions that each pipeline's code executes.
fn code() -> Result<()> {
    let backend = BackendSpec::default().open()?;
    let mut executor = Executor::new(TARGET, ExecKind::Unicorn)?;
    let mut totals = [0; 4];
    for case in cases(FEATURES - Feature::Rival) {
        let reference = Reference::new(&case, TARGET)?;
        for (total, flags) in totals.iter_mut().zip(Options::PIPELINES) {
            let compiled = backend.compile(&[(&case.module).into()], flags)?;
            let [Compiled::Code { code, .. }] = &compiled[..] else { bail!("{compiled:?}") };
            *total += executor.count_instructions(&reference, code)?.context("wrong code")?;
        }
    }
    println!("Machine instructions executed in {CASES} cases, and their share of -Om1's:");
    for (index, (total, flags)) in totals.iter().zip(Options::PIPELINES).enumerate() {
        println!(
            "  {flags:26}{total:>10}{:>7.1}%",
            100.0 * *total as f64 / totals[index % 2] as f64
        );
    }
    Ok(())
}

/// From the IR to an ELF object. `llc`'s time includes parsing, so ours is given both ways.
fn speed() -> Result<()> {
    let cases = cases(FEATURES);
    let mut printer = Printer::new(22);
    for (number, case) in cases.iter().enumerate() {
        printer.module(&case.module, &format!("case{number}."));
    }
    let text = printer.finish();
    let folder = tempfile::tempdir()?;
    let llc = |text: &str| {
        std::fs::write(folder.path().join("batch.ll"), text)?;
        let args = "llc-22 -O2 -mtriple=i686-linux-gnu -mattr=+sse4.1 -filetype=obj batch.ll";
        measure(args.split(' '), folder.path()).map(|(seconds, _)| seconds)
    };
    let llc = llc(&text)? - llc("")?;
    let parsing = best_of_five(|| phidiff_ir::parse(&text).is_ok());
    let module = phidiff_ir::parse(&text)?.case.module;
    let hundreds = module.instruction_count() as f64 / 100.0;

    println!("Microseconds for 100 IR instructions, in a batch of {CASES} cases:");
    println!("  {:26}{:>10.1}", "llc-22 -O2", 1e6 * llc / hundreds);
    for flags in Options::PIPELINES {
        let options = flags.parse()?;
        compile(&module, &options)?;
        let seconds = best_of_five(|| compile(&module, &options).map(|object| object.to_elf()));
        let (alone, parsed) = (llc / seconds, llc / (seconds + parsing));
        let micros = 1e6 * seconds / hundreds;
        println!("  {flags:26}{micros:>10.1}{alone:>7.0} times as fast, {parsed:.0} with parsing");
    }
    Ok(())
}

fn best_of_five<T>(work: impl Fn() -> T) -> f64 {
    let now = || {
        let time = clock_gettime(ClockId::ThreadCPUTime);
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let timed = |_| {
        let start = now();
        std::hint::black_box(work());
        now() - start
    };
    (0..5).map(timed).fold(f64::INFINITY, f64::min)
}

/// The CPU-seconds and peak KiB of a command and its children.
fn measure<'a>(args: impl IntoIterator<Item = &'a str>, folder: &Path) -> Result<(f64, f64)> {
    let mut time = Command::new("time");
    let output = time.args(["-f", "%U %S %M"]).args(args).current_dir(folder).output();
    let output = output.context("this benchmark needs GNU time")?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{errors}");
    let last = errors.lines().last().unwrap_or_default();
    let numbers: Vec<f64> = last.split(' ').map(str::parse).collect::<Result<_, _>>()?;
    Ok((numbers[0] + numbers[1], numbers[2]))
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    /// Each block may skip the next, and has a phi.
    Ladder,
    /// A value from every block is summed at the end.
    LongLived,
    /// Loops nested as deep as half the blocks.
    Nested,
    /// One switch reaches every block, and one phi joins them.
    Dispatch,
}

/// A function with ten instructions for each block.
fn big_function(shape: Shape, blocks: usize) -> Result<String> {
    let mut text =
        "; call: @f(i32 3)\n; call: @f(i32 700)\ndefine i32 @f(i32 %x) {\nentry:\n".to_owned();
    let each = |item: fn(usize) -> String| (0..blocks).map(item).collect::<Vec<_>>();
    if let Shape::Dispatch = shape {
        let cases = each(|n| format!("i32 {}, label %b{n}", 7 * n + n * n / 500));
        writeln!(text, "switch i32 %x, label %b{blocks} [{}]", cases.join(" "))?;
    } else {
        writeln!(text, "br label %b0")?;
    }
    for n in 0..blocks {
        write_block(&mut text, shape, n, blocks)?;
    }
    writeln!(text, "b{blocks}:")?;
    match shape {
        Shape::Dispatch => {
            let inputs = each(|n| format!("[%v{n}.6, %b{n}]")).join(", ");
            writeln!(text, "%result = phi i32 [0, %entry], {inputs}")?;
        }
        Shape::LongLived => {
            writeln!(text, "%sum0 = add i32 %x, 1")?;
            text += &each(|n| format!("%sum{} = xor i32 %sum{n}, %v{n}.3\n", n + 1)).concat();
            writeln!(text, "%result = add i32 %sum{blocks}, 1")?;
        }
        _ => writeln!(text, "%result = add i32 %v{}.6, 1", blocks - 1)?,
    }
    Ok(text + "ret i32 %result\n}\n")
}

fn write_block(text: &mut String, shape: Shape, n: usize, blocks: usize) -> Result<()> {
    let (next, previous) = (n + 1, n.wrapping_sub(1));
    writeln!(text, "b{n}:")?;
    match shape {
        Shape::Ladder if n >= 2 => {
            let skipper = n - 2;
            writeln!(
                text,
                "%v{n}.0 = phi i32 [%v{previous}.6, %b{previous}], [%v{skipper}.5, %b{skipper}]"
            )?;
        }
        Shape::LongLived | Shape::Nested if n > 0 => {
            writeln!(text, "%v{n}.0 = add i32 %v{previous}.6, %x")?;
        }
        _ => writeln!(text, "%v{n}.0 = add i32 %x, {n}")?,
    }
    for (step, op) in ["mul", "xor", "add", "or", "sub", "xor"].iter().enumerate() {
        writeln!(text, "%v{n}.{} = {op} i32 %v{n}.{step}, {}", step + 1, 2 * (n + step) + 1)?;
    }
    writeln!(text, "%bits{n} = and i32 %v{n}.6, 12\n%c{n} = icmp eq i32 %bits{n}, 4")?;
    match shape {
        Shape::Ladder if n + 2 < blocks => {
            writeln!(text, "br i1 %c{n}, label %b{}, label %b{next}", n + 2)
        }
        Shape::Nested if n >= blocks / 2 => {
            let header = blocks - 1 - n;
            writeln!(
                text,
                "%never{n} = icmp eq i32 %bits{n}, %x\nbr i1 %never{n}, label %b{header}, label %b{next}"
            )
        }
        Shape::Dispatch => writeln!(text, "br label %b{blocks}"),
        _ => writeln!(text, "br label %b{next}"),
    }?;
    Ok(())
}

/// `phidiff check` on a function of 100,000 instructions, against one a tenth its size.
fn scaling() -> Result<()> {
    let folder = tempfile::tempdir()?;
    println!("`phidiff check` on 1,000 and 10,000 blocks of ten instructions:");
    for shape in [Shape::Ladder, Shape::LongLived, Shape::Nested, Shape::Dispatch] {
        let check = |blocks| {
            std::fs::write(folder.path().join("big.ll"), big_function(shape, blocks)?)?;
            measure([env!("CARGO_BIN_EXE_phidiff"), "check", "big.ll"], folder.path())
        };
        let (small, large) = (check(1_000)?, check(10_000)?);
        let (name, time, memory) = (format!("{shape:?}"), large.0 / small.0, large.1 / small.1);
        let (seconds, mebibytes) = (large.0, large.1 / 1024.0);
        println!(
            "  {name:10}{seconds:>6.2} s{time:>5.1} times{mebibytes:>6.0} MiB{memory:>5.1} times"
        );
    }
    Ok(())
}
