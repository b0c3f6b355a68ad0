//! Layouts and calling conventions that follow the compiler's version, processor and options.

use crate::llvm::{real_llc, with_llc};
use crate::support::{Sandbox, field};

/// One function for each kind of value. `A` stands for the attributes.
const KINDS: &str = "
    define i32 @ints(i32 %x, i32 %y) A { ret i32 %y }
    define double @floats(double %x, double %y) A { ret double %y }
    define i32 @vectors(<4 x i32> %v, i32 %x) A { ret i32 %x }";

/// The functions that were compared. Nothing may fail, and the reason for each of the others must
/// name `cause`.
#[track_caller]
fn compared(sandbox: &Sandbox, text: &str, options: &str, cause: &str) -> String {
    sandbox.write("case.ll", text);
    let summary = sandbox.run(&format!("check case.ll --json {options}")).json();
    assert_eq!(field(&summary["findings"], "symptom"), [""; 0], "{text} {options}");
    assert_eq!(summary["errors"].as_array().unwrap().len(), 0, "{summary}");
    let results = summary["results"].as_array().unwrap().iter();
    let (compared, others): (Vec<_>, _) = results.partition(|it| it["status"] == "compared");
    for other in others {
        assert!(other["reason"].as_str().unwrap().contains(cause), "{other}");
    }
    compared.iter().map(|it| it["function"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn header(target: &str, flags: &str) -> String {
    format!("; backend: llvm\n; target: {target}\n; flags: -O1 {flags}\n")
}

#[test]
fn a_processor_or_feature_costs_only_the_types_that_it_moves() {
    let sandbox = Sandbox::new();
    for (target, choice, expected) in [
        ("x86-64", "x86-64-v2", "ints floats vectors"),
        ("x86-64", "-sse2", "ints"),
        ("x86-64", "+soft-float", "ints"),
        ("x86-32", "pentium4", "ints floats vectors"),
        ("x86-32", "i586", "ints floats"),
        ("x86-32", "-sse", "ints floats"),
        ("x86-32", "lakemont", "ints"),
        ("aarch64", "neoverse-v2", "ints floats vectors"),
        ("aarch64", "+reserve-x18", "ints floats vectors"),
        ("aarch64", "-neon", "ints floats"),
        ("aarch64", "-fp-armv8", "ints"),
        ("aarch64", "+reserve-x1", ""),
        ("aarch64", "+call-saved-x9", ""),
        ("riscv64", "sifive-u74", "ints floats vectors"),
        ("riscv64", "+v", "ints floats"),
        ("riscv64", "sifive-x280", "ints floats"),
        ("riscv64", "-d", "ints vectors"),
        ("riscv64", "generic-rv64", "ints vectors"),
        ("riscv64", "+e", ""),
    ] {
        let is_feature = choice.starts_with(['+', '-']);
        let (flag, key) = if is_feature { ("mattr", "features") } else { ("mcpu", "cpu") };
        let by_flag = header(target, &format!("-{flag}={choice}")) + &KINDS.replace('A', "");
        let attribute = format!(r#""target-{key}"="{choice}""#);
        let by_attribute = header(target, "") + &KINDS.replace('A', &attribute);
        for text in [by_flag, by_attribute] {
            assert_eq!(compared(&sandbox, &text, "", choice), expected, "{text}");
        }
    }
}

#[test]
fn an_option_that_changes_the_abi_gets_no_verdict() {
    let sandbox = Sandbox::new();
    for (target, flag, expected) in [
        ("riscv64", "-target-abi=lp64d", "ints floats vectors"),
        ("riscv64", "-target-abi=lp64", "ints vectors"),
        ("riscv64", "-target-abi=lp64e", ""),
        ("aarch64", "-float-abi=soft", "ints"),
        ("x86-32", "-stack-alignment=4", ""),
    ] {
        let options = format!("--backend llvm --target {target} --flags='-O1 {flag}'");
        assert_eq!(compared(&sandbox, &KINDS.replace('A', ""), &options, flag), expected);
    }
}

#[test]
fn an_option_counts_in_each_spelling_that_llc_takes() {
    let sandbox = Sandbox::new();
    for (flag, cause, expected) in [
        ("-fp-contract fast", "-fp-contract=fast", "ints vectors"),
        ("--fp-contract off", "", "ints floats vectors"),
        ("--enable-no-nans-fp-math=True", "no-nans", "ints vectors"),
        ("-enable-no-nans-fp-math=FALSE", "", "ints floats vectors"),
        ("-limit-float-precision 6", "precision", "ints vectors"),
        ("-aarch64-redzone", "redzone", ""),
        ("-aarch64-redzone=False", "", "ints floats vectors"),
        ("-trap-func stop", "trap-func", ""),
        ("-tail-dup-size 4", "", "ints floats vectors"),
    ] {
        let options = format!("--backend llvm --target aarch64 --flags='-O1 {flag}'");
        assert_eq!(compared(&sandbox, &KINDS.replace('A', ""), &options, cause), expected);
    }
}

#[test]
fn a_header_may_hold_the_flags_that_phidiff_passes() {
    let flags = "-target-abi=lp64d -mtriple=riscv64-unknown-linux-gnu -filetype=obj -data-sections";
    let text = header("riscv64", flags) + &KINDS.replace('A', "");
    assert_eq!(compared(&Sandbox::new(), &text, "", ""), "ints floats vectors");
}

#[test]
fn a_call_between_different_processors_is_compared_where_they_agree() {
    let calls = |ty: &str, name: &str| {
        format!(
            r#"define internal {ty} @{name}.inner({ty} %x, {ty} %y) noinline "target-features"="+avx" {{
                 ret {ty} %y
               }}
               define void @{name}({ty}* %p) {{
                 %x = load {ty}, {ty}* %p, align 1
                 %y = call {ty} @{name}.inner({ty} %x, {ty} zeroinitializer)
                 store {ty} %y, {ty}* %p, align 1
                 ret void
               }}
            "#
        )
    };
    let text = header("x86-64", "") + &calls("i64", "narrow") + &calls("<8 x i32>", "wide");
    let sandbox = Sandbox::new();
    sandbox.write("calls.ll", text);
    let results = &sandbox.run("check calls.ll --json").exits(0).json()["results"];
    assert_eq!(field(results, "status")[1], "compared");
    assert!(field(results, "reason")[3].contains("@wide and @wide.inner have different"));
}

#[test]
fn a_vector_may_pass_between_functions_of_one_processor() {
    let text = header("x86-32", "-mcpu=i586")
        + "define <4 x i32> @inner(<4 x i32> %v) noinline { ret <4 x i32> %v }
           define i32 @outer(i32 %x) {
             %v = insertelement <4 x i32> zeroinitializer, i32 %x, i32 2
             %w = call <4 x i32> @inner(<4 x i32> %v)
             %y = extractelement <4 x i32> %w, i32 2
             ret i32 %y
           }";
    assert_eq!(compared(&Sandbox::new(), &text, "", "i586"), "outer");
}

#[test]
fn a_crash_counts_even_where_the_code_could_not_be_run() {
    let sandbox = with_llc("case $text in *@vectors*) kill -SEGV $$;; esac");
    sandbox.write("v.ll", header("riscv64", "-mattr=+v") + &KINDS.replace('A', ""));
    sandbox.run("check v.ll --llc ./llc").exits(1).says("compiler crash");
}

#[test]
fn a_commands_options_are_read_too() {
    let sandbox = Sandbox::new();
    for (arguments, cause, expected) in [
        (r#""-mattr=+d", "-target-abi", "lp64d""#, "", "ints floats vectors"),
        (r#""-mattr=+v""#, "+v", "ints floats"),
        (r#""-mattr=+m""#, "generic", "ints vectors"),
    ] {
        let settings = format!(
            "backend = 'command'\ntarget = 'riscv64'\n[command]\nfeatures = ['all']\n\
             args = ['{}', '-mtriple=riscv64', '-filetype=obj', {arguments}]",
            real_llc()
        );
        sandbox.write("phidiff.toml", settings);
        assert_eq!(compared(&sandbox, &KINDS.replace('A', ""), "", cause), expected);
    }
}

#[test]
fn nothing_is_added_to_a_processor_that_was_named() {
    let sum = "define float @f(float %x, float %y) A { %z = fadd float %x, %y ret float %z }";
    let sandbox = with_llc(&format!(
        r#"printf '%s\n' "$text" | {} $(echo "$@" | sed s/=obj/=asm/) >> listing"#,
        real_llc()
    ));
    for (flags, attributes, uses_sse) in [
        ("", "", true),
        ("", r#""target-features"="-popcnt""#, true),
        ("-mcpu=i586", "", false),
        ("-mcpu i586", "", false),
        ("", r#""target-cpu"="i586""#, false),
        ("", r#""target-features"="-sse""#, false),
    ] {
        sandbox.write("listing", "");
        let call = "; call: @f(float 1.0, float 2.0)\n";
        sandbox.write("sum.ll", header("x86-32", flags) + call + &sum.replace('A', attributes));
        sandbox.run("check sum.ll --llc ./llc").exits(0);
        assert_eq!(sandbox.read("listing").contains("addss"), uses_sse, "{flags} {attributes}");
    }
}

#[test]
fn a_triple_or_run_line_keeps_its_processor() {
    // x87 code does not round the sum.
    let unrounded = "; call: @f(double 9007199254740992.0, double 1.0)
        define i32 @f(double %x, double %y) {
          %sum = fadd double %x, %y
          %rest = fsub double %sum, %x
          %whole = fptosi double %rest to i32
          ret i32 %whole
        }";
    let sandbox = Sandbox::new();
    sandbox.write("old.toml", "target = 'i486-linux-gnu'");
    for (head, options, config) in [
        ("; RUN: llc -mtriple=i586-linux-gnu < %s", "", "-O2 -mcpu="),
        ("; RUN: llc -mtriple=i686-linux -mattr=+sse < %s", "", "-mattr=+sse -mcpu="),
        ("; target: i586-linux", "--flags=-O1", "-O1 -mcpu=i586"),
        ("target triple = \"i386-pc-linux\"", "--flags=-O1", "-O1 -mcpu=i386"),
        ("", "--flags=-O1 --target i586-unknown-linux-gnu", "-O1 -mcpu=i586"),
        ("", "'--flags=-O1 -mtriple=i586'", "-O1 -mcpu=i586"),
        ("", "--flags=-O1 --config old.toml", "-O1 -mcpu=i486"),
    ] {
        sandbox.write("f.ll", format!("{head}\n{unrounded}"));
        let line = format!("check f.ll --backend llvm --json {options}");
        let summary = sandbox.run(&line).exits(1).json();
        assert_eq!(summary["results"][0]["configs"][0], config);
        let replay = summary["findings"][0]["replay"].as_str().unwrap();
        sandbox.run(replay.strip_prefix("phidiff ").unwrap()).exits(1);
    }
    let line = "check f.ll --backend llvm --flags=-O1 --target i686-linux";
    sandbox.run(line).exits(0).says("(adding -mattr=+sse4.1");
}

#[test]
fn a_run_line_without_floats_is_judged_on_the_rest_and_is_no_more_trusted() {
    let (sandbox, functions) = (Sandbox::new(), KINDS.replace('A', ""));
    let text = format!("; RUN: llc -mtriple=riscv64 < %s\n{functions}");
    assert_eq!(compared(&sandbox, &text, "", "generic"), "ints vectors");
    let run = "; RUN: llc -mtriple=i586 -info-output-file=written < %s";
    let sandbox = with_llc(r#"case "$*" in *written*) touch written;; esac"#);
    sandbox.write("f.ll", format!("{run}\n{functions}"));
    sandbox.run("check f.ll --llc ./llc").exits(2).says("if you trust them");
    assert!(!sandbox.path("written").exists());
}

/// A sandbox whose `./llc` says that it is of this version.
fn with_version(version: u32, script: &str) -> Sandbox {
    let sandbox = with_llc(script);
    let banner =
        format!("#!/bin/sh\n[ \"$1\" = --version ] && exec echo LLVM version {version}.0.0");
    sandbox.write_program("llc", &sandbox.read("llc").replace("#!/bin/sh", &banner));
    sandbox
}

#[test]
fn the_layout_of_i128_follows_the_version() {
    let case = "%s = type { i8, i128 }
        @g = global %s zeroinitializer, align 16
        define void @computed(%s* %p) {
          %field = getelementptr %s, %s* %p, i32 0, i32 1
          store i128 -1, i128* %field, align 4
          ret void
        }
        define void @constant() {
          store i128 -1, i128* getelementptr (%s, %s* @g, i32 0, i32 1), align 4
          ret void
        }";
    for (target, padded) in [("x86-64", "i64"), ("x86-32", "i32")] {
        let old_layout = format!(
            r#"text=$(printf '%s\n' "$text" | sed 's/{{ i8, i128 }}/<{{ {padded}, i128 }}>/')"#
        );
        for (version, status) in [(17, 0), (18, 1)] {
            let sandbox = with_version(version, &old_layout);
            sandbox.write("wide.ll", case);
            let line = format!("check wide.ll --llc ./llc --target {target} --flags=-O0 --json");
            assert_eq!(sandbox.run(&line).exits(status).json()["compared"], 2);
        }
    }
}

#[test]
fn the_layout_of_a_command_is_probed_or_else_not_relied_on() {
    let case = "@g = global { i8, i128 } zeroinitializer, align 16
        define void @wide() {
          %field = getelementptr { i8, i128 }, ptr @g, i32 0, i32 1
          store i128 -1, ptr %field, align 4
          ret void
        }
        define i128 @plain(i128 %x) { ret i128 %x }";
    let old_layout = r#"text=$(printf '%s\n' "$text" | sed -E 's/\{ i8, i128 \}/<{ i64, i128 }>/
          s/\{ i32, i128 \} \{ i32 (.*) \}/<{ i64, i128 }> <{ i64 \1 }>/')"#;
    let no_probe = format!("case $text in *@layout*) exit 1;; esac\n{old_layout}");
    for (script, expected) in [("", "wide plain"), (old_layout, "wide plain"), (&no_probe, "plain")]
    {
        let sandbox = with_llc(script);
        let settings = "backend = 'command'\n[command]\nfeatures = ['all']\n\
                        args = ['./llc', '-mtriple=x86_64', '-filetype=obj', '-data-sections']";
        sandbox.write("phidiff.toml", settings);
        assert_eq!(compared(&sandbox, case, "", "llvm-version"), expected);
    }
}

#[test]
fn llvm_12_gets_no_verdict_on_riscv_vectors_of_floats() {
    let text = "define <2 x double> @floats(<2 x double> %v) { ret <2 x double> %v }
                define <2 x i64> @ints(<2 x i64> %v) { ret <2 x i64> %v }";
    let options = "--llc ./llc --target riscv64 --flags=-O1";
    assert_eq!(compared(&with_version(12, ""), text, options, "LLVM 12"), "ints");
    assert_eq!(compared(&with_version(13, ""), text, options, ""), "floats ints");
}

#[test]
fn an_llc_newer_than_any_known_is_found() {
    let sandbox = with_version(99, "");
    sandbox.write_program("bin/llc-99", &sandbox.read("llc"));
    let path = format!("{}:{}", std::env::var("PATH").unwrap(), sandbox.path("bin").display());
    let mut check = sandbox.command("fuzz --backend llvm --flags=-O0 --cases 1 --no-reduce");
    crate::support::Ran::from(check.env("PATH", path).output().unwrap()).says("LLVM 99");
}

#[test]
fn a_campaign_generates_what_its_processor_can_be_judged_on() {
    let line =
        "fuzz --backend llvm --target x86-32 --flags='-O1 -mcpu=lakemont' --seed 1 --cases 16";
    let summary = Sandbox::new().run(&format!("{line} --no-reduce --json")).json();
    assert!(summary["compared"].as_u64().unwrap() >= 14, "{summary}");
}
