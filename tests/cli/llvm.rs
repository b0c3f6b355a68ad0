//! The `llvm` and `command` back ends, with the `llc` on `PATH`.

use std::process::Command;

use crate::support::{Ran, Sandbox, field};

const TARGETS: [&str; 4] = ["x86-32", "x86-64", "aarch64", "riscv64"];

const THREE_FUNCTIONS: &str = "
    define void @first() { ret void }
    define i32 @second(i32 %x) { %sum = add i32 %x, 1234 ret i32 %sum }
    define void @third() { ret void }";

const EFFECTS: &str = "
    @g = private global i32 1
    declare i16 @note(i8 signext, double)
    define i16 @f(i32 %x, <2 x i3> %odd) {
      store volatile i32 %x, i32* @g
      %answer = call i16 @note(i8 signext -1, double 0.5)
      ret i16 %answer
    }";

pub fn real_llc() -> String {
    let names = (12..=22).rev().map(|major| format!("llc-{major}")).chain(["llc".to_owned()]);
    let mut installed = names.filter(|name| Command::new(name).arg("--version").output().is_ok());
    installed.next().expect("ci/test installs an llc")
}

/// A sandbox whose `./llc` runs `script`, with the text in `$text`, and then the real one on that.
pub fn with_llc(script: &str) -> Sandbox {
    let (sandbox, llc) = (Sandbox::new(), real_llc());
    let text = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && exec {llc} --version\n\
         text=$(cat)\n{script}\nprintf '%s\\n' \"$text\" | {llc} \"$@\"\n"
    );
    sandbox.write_program("llc", &text);
    sandbox.write("three.ll", THREE_FUNCTIONS);
    sandbox
}

pub const MISCOMPILE: &str = r#"text=$(printf '%s\n' "$text" | sed 's/ = add / = sub /')"#;

#[test]
fn llc_agrees_with_the_interpreter_on_every_target() {
    let sandbox = Sandbox::new();
    sandbox.write("effects.ll", EFFECTS);
    for target in TARGETS {
        let line = format!("check effects.ll --backend llvm --target {target} --json");
        assert_eq!(sandbox.run(&line).exits(0).json()["compared"], 1);
    }
}

#[test]
fn llc_takes_all_that_is_generated_and_printed() {
    let line = "fuzz --backend llvm --cases 64 --flags=-O0 --no-reduce --json";
    let summary = Sandbox::new().run(line).json();
    assert_eq!(summary["unsupported_compilations"], 0);
    assert!(summary["compared"].as_u64().unwrap() >= 60, "{summary}");
}

#[test]
fn a_kernel_is_verified_but_not_run() {
    let line = "fuzz --backend llvm --target amdgcn --cases 2 --flags=-O0 --no-reduce --json";
    let summary = Sandbox::new().run(line).json();
    assert_eq!((&summary["compile_only"], &summary["runs"]), (&true.into(), &0.into()));
    assert_eq!(summary["cases"], 2);
}

#[test]
fn a_crash_spares_the_rest_of_its_batch() {
    let sandbox = with_llc("case $text in *1234*) kill -SEGV $$;; esac");
    let summary = sandbox.run("check three.ll --llc ./llc --flags=-O0 --json").exits(1).json();
    assert_eq!(field(&summary["findings"], "kind"), ["crash"]);
    assert_eq!(field(&summary["findings"], "hits"), ["1"]);
    assert_eq!(summary["compared"], 3);
}

#[test]
fn programs_that_the_outliner_would_join_are_compiled_apart() {
    let sandbox = with_llc(r#"printf '%s\n' "$text" | grep -c '^define.*@c[0-9]*\.f(' >> batched"#);
    let largest_batch = |flags: &str| {
        sandbox.write("batched", "");
        sandbox.run(&format!("fuzz --llc ./llc --cases 4 -j1 --no-reduce --flags='{flags}'"));
        sandbox.read("batched").lines().max().unwrap().to_owned()
    };
    assert_eq!(largest_batch("-O2"), "4");
    assert_eq!(largest_batch("-O2 -enable-machine-outliner"), "0");
}

#[test]
fn a_missing_object_is_one_programs_crash() {
    let sandbox = with_llc("case $text in *1234*) exit 0;; esac");
    let summary = sandbox.run("check three.ll --llc ./llc --flags=-O0 --json").exits(1).json();
    assert_eq!(field(&summary["findings"], "kind"), ["crash"]);
    assert_eq!(field(&summary["results"], "failed"), ["false", "true", "false"]);
}

#[test]
fn a_store_may_go_only_with_its_internal_global() {
    let case = "@cell = internal global i32 0
        define void @f(i32 %x) {
          store i32 %x, i32* @cell
          ret void
        }";
    for (deleted, status) in [("@cell", 2), ("store.*@cell", 1)] {
        let sandbox = with_llc(&format!(r#"text=$(printf '%s\n' "$text" | sed '/{deleted}/d')"#));
        sandbox.write("n.ll", case);
        sandbox.run("check n.ll --llc ./llc --flags=-O0").exits(status);
    }
}

#[test]
fn a_crash_on_an_unused_global_is_reduced() {
    let sandbox = with_llc("case $text in *4321*) kill -SEGV $$;; esac");
    let case = "; call: @f(i32 1)
        @idle = global i32 4321
        @other = global i32 7
        define i32 @f(i32 %x) { %y = mul i32 %x, %x ret i32 %y }";
    sandbox.write("idle.ll", case);
    sandbox.run("reduce idle.ll --llc ./llc --flags=-O0 -o out.ll").exits(0);
    let reduced = sandbox.read("out.ll");
    assert_eq!((reduced.matches("= global").count(), reduced.contains("mul")), (1, false));
}

#[test]
fn a_reduced_case_fails_outside_a_batch_too() {
    let sandbox = with_llc("case $text in *1234*|*@c1.f*) kill -SEGV $$;; esac");
    let steps: String = (1..30).map(|n| format!("%x{n} = mul i32 %x{}, %y\n", n - 1)).collect();
    let function = "define i32 @f(i32 %x0, i32 %y)";
    sandbox
        .write("long.ll", format!("{function} {{ {steps} %z = add i32 %x29, 1234 ret i32 %z }}"));
    sandbox.run("reduce long.ll --llc ./llc --flags=-O0 -o out.ll").exits(0);
    let reduced = sandbox.read("out.ll");
    assert!(reduced.contains("1234") && reduced.matches("mul").count() < 15, "{reduced}");
}

#[test]
fn a_compiler_that_only_pauses_does_not_hang() {
    let sandbox = with_llc("case $text in *1234*) sleep 1;; esac");
    let summary = sandbox.run("check three.ll --llc ./llc --flags=-O0 --json").exits(0).json();
    assert_eq!(summary["compared"], 3);
}

#[test]
fn a_pause_in_a_pass_that_also_hangs_is_no_finding() {
    // Like llc, it names its pass when it is aborted.
    let pause = r#"trap "echo \"Running pass 'Slow' on function '@g'\" >&2; exit 1" ABRT
        case $text in *udiv*) sleep 100;; *1234*) sleep 1;; esac"#;
    let sandbox = with_llc(pause);
    sandbox.write("a.ll", "define i32 @f(i32 %x) { %y = udiv i32 %x, 3 ret i32 %y }");
    sandbox.write("b.ll", "define i32 @f(i32 %x) { %y = add i32 %x, 1234 ret i32 %y }");
    let summary = sandbox.run("check a.ll b.ll --llc ./llc --flags=-O0 -j1 --json").exits(1).json();
    assert_eq!(field(&summary["findings"], "kind"), ["hang"]);
    assert!(sandbox.read(&field(&summary["findings"], "file")[0]).contains("udiv"));
    assert_eq!(field(&summary["results"], "failed"), ["true", "false"]);
}

#[test]
fn a_verifier_error_hides_no_wrong_code() {
    let complain = "case \"$* $text\" in *-verify-machineinstrs[!=]*1234*)\n\
                    echo '*** Bad machine code: Oops ***' >&2; exit 1;; esac";
    let sandbox = with_llc(&format!("{complain}\n{MISCOMPILE}"));
    let summary = sandbox.run("check three.ll --llc ./llc --flags=-O0 --json").exits(1).json();
    let mut kinds = field(&summary["findings"], "kind");
    kinds.sort();
    assert_eq!(kinds, ["verifier", "wrong-code"]);
}

#[test]
fn wrong_code_with_one_verifier_error_is_one_bug_in_any_operation() {
    let miscompile = MISCOMPILE.replace("s/ = add / = sub /", r"s/ = \(mul\|udiv\) / = add /");
    let complain = "case \"$* $text\" in *-verify-machineinstrs[!=]*define*)\n\
                    echo '*** Bad machine code: Oops ***' >&2; exit 1;; esac";
    let wrong_code = |script: &str| {
        let sandbox = with_llc(script);
        let function = |op| {
            format!("define i32 @{op}(i32 %x, i32 %y) {{ %z = {op} i32 %x, %y ret i32 %z }}\n")
        };
        sandbox.write("two.ll", function("mul") + &function("udiv"));
        let found = sandbox.run("check two.ll --llc ./llc --flags=-O2 --json").exits(1).json();
        field(&found["findings"], "kind").iter().filter(|kind| *kind == "wrong-code").count()
    };
    assert_eq!(wrong_code(&miscompile), 2);
    assert_eq!(wrong_code(&format!("{complain}\n{miscompile}")), 1);
}

#[test]
fn a_wrong_address_is_one_bug_in_any_access() {
    let sandbox = with_llc(
        r#"text=$(printf '%s\n' "$text" | sed -E '/load|store/s/@([a-z0-9]+\.)?near/@\1far/')"#,
    );
    let globals = "@near = global i32 1\n@far = global i32 2\n";
    let accesses = [
        "i32 @f() { %x = load i32, i32* @near\n ret i32 %x }",
        "void @f(i32 %x) { store i32 %x, i32* @near\n ret void }",
    ];
    for (number, access) in accesses.iter().enumerate() {
        let uses_both = "define i32* @other() {\n ret i32* @far }";
        sandbox.write(&format!("{number}.ll"), format!("{globals}{uses_both}\ndefine {access}"));
    }
    let summary = sandbox.run("check 0.ll 1.ll --llc ./llc --flags=-O0 --json").exits(1).json();
    assert_eq!(field(&summary["findings"], "hits"), ["2"]);
}

#[test]
fn llc_gets_the_users_words_even_beside_a_broken_function() {
    let sandbox = with_llc(r#"printf '%s\n' "$text" >> seen"#);
    let own =
        "define i32 @f(i32* %p) \"no-jump-tables\"=\"true\" { %v = load i32, i32* %p ret i32 %v }
               define i7 @wrapped(i7 %x, i32* %p) { ret i7 %x }";
    sandbox.write("own.ll", format!("{own}\ndefine void @broken() {{ oops }}"));
    let ran = sandbox.run("check own.ll --llc ./llc --flags=-O0 --json").exits(2);
    assert_eq!(ran.json()["compared"], 2);
    assert_eq!(sandbox.read("seen").matches("no-jump-tables").count(), 1);
    assert_eq!(sandbox.read("seen").matches(" @wrapped(i7 %x").count(), 1);
}

#[test]
fn text_that_llc_cannot_read_is_printed_for_it_and_is_no_crash() {
    let sandbox = Sandbox::new();
    sandbox.write("rounded.ll", "define float @f() { ret float 0.1 }");
    let ran = sandbox.run("check rounded.ll --backend llvm --flags=-O0 --json").exits(0);
    assert_eq!(ran.json()["compared"], 1);
}

#[test]
fn the_reproducer_fails_only_with_the_faulty_compiler() {
    let sandbox = with_llc(MISCOMPILE);
    let stores = "define void @f(i8 %x) { %y = add i8 %x, 1 store i8 %y, i8* @g ret void }";
    sandbox.write("store.ll", format!("@g = global i8 0\n{stores}"));
    let summary = sandbox.run("check store.ll --llc ./llc --flags=-O2 --json").exits(1).json();
    let folder = sandbox.path(&field(&summary["findings"], "file")[0]).with_file_name("");
    let repro = || {
        let mut script = Command::new(folder.join("repro.sh"));
        Ran::from(script.env("LLC", real_llc()).output().unwrap())
    };
    repro().exits(0).says("are right");
    let program = std::fs::read_to_string(folder.join("repro.ll")).unwrap();
    std::fs::write(folder.join("repro.ll"), program.replace(" = add ", " = sub ")).unwrap();
    repro().exits(1).says("expected 0x");

    let endless = "define void @f(i8 %x) { br label %again\nagain: br label %again }";
    std::fs::write(folder.join("repro.ll"), format!("@g = global i8 0\n{endless}")).unwrap();
    let mut stuck = Command::new(folder.join("repro.sh"));
    stuck.envs([("LLC", &*real_llc()), ("LIMIT", "5")]);
    Ran::from(stuck.output().unwrap()).exits(1).says("did not end in 5 seconds");
}

#[test]
fn a_report_says_when_its_reproducer_cannot_see_the_bug() {
    let sandbox = with_llc(r#"text=$(printf '%s\n' "$text" | sed 's/seq_cst/release/')"#);
    let stores =
        "define void @f(i32* %p) { store atomic i32 5, i32* %p seq_cst, align 4 ret void }";
    sandbox.write("store.ll", stores);
    let summary = sandbox.run("check store.ll --llc ./llc --flags=-O2 --json").exits(1).json();
    let case = sandbox.path(&field(&summary["findings"], "file")[0]);
    assert!(sandbox.read(case.with_file_name("report.md")).contains("A plain caller may not"));
}

#[test]
fn a_missing_or_old_llc_and_a_wrong_flag_are_errors() {
    let sandbox = with_llc("");
    sandbox.run("check three.ll --llc ./none").exits(2).says("apt install");
    sandbox.run("check three.ll --llc ./llc --flags=-no-such-flag").exits(2).says("-no-such-flag");
    sandbox.write("stranger.ll", format!("; backend: llvm\n; flags: -o=stolen\n{THREE_FUNCTIONS}"));
    sandbox.run("check stranger.ll").exits(2).says("-o=stolen");
    let mut shell = Command::new("sh");
    let script = r#"printf '#!/bin/sh\necho LLVM version 11.0.1\n' > llc"#;
    assert!(shell.args(["-c", script]).current_dir(sandbox.path("")).status().unwrap().success());
    sandbox.run("check three.ll --llc ./llc").exits(2).says("too old");
}

#[test]
fn any_command_can_be_the_compiler() {
    for (script, status) in [("", 0), (MISCOMPILE, 1)] {
        let sandbox = with_llc(script);
        let settings = r#"
            backend = "command"
            flags = ["-O1"]
            [command]
            args = ["./llc", "{flags}", "-mtriple=x86_64", "-filetype=obj", "-data-sections", "-o", "{output}"]
            features = ["all"]
            llvm-version = 14"#;
        sandbox.write("phidiff.toml", settings);
        sandbox.run("check three.ll").exits(status);
    }
}

#[test]
fn a_changed_script_starts_another_campaign() {
    let sandbox = with_llc("");
    let settings = r#"
        backend = "command"
        [command]
        args = ["sh", "llc", "-O0", "-mtriple=x86_64", "-filetype=obj", "-data-sections", "-o", "{output}"]
        features = []
        llvm-version = 14"#;
    sandbox.write("phidiff.toml", settings);
    let line = "fuzz --cases 4 --no-reduce";
    sandbox.run(line).exits(0);
    sandbox.run(line).exits(0).says("resuming");
    sandbox.write("llc", with_llc(MISCOMPILE).read("llc").replace(" = add ", " = xor "));
    sandbox.run(line).exits(1);
}

const SUM: &str = "; call: @f(i32 1)\ndefine i32 @f(i32 %x) { %y = add i32 %x, 1 ret i32 %y }";

#[test]
fn a_minimal_file_without_a_header_replays_on_the_same_compiler() {
    let sandbox = with_llc(MISCOMPILE);
    sandbox.write("sum.ll", SUM);
    let found = sandbox.run("check sum.ll --llc ./llc --target aarch64 --json").exits(1).json();
    let replay = &field(&found["findings"], "replay")[0];
    let again = sandbox.run(&format!("{} --json", &replay["phidiff ".len()..])).exits(1).json();
    assert_eq!(field(&again["findings"], "target"), ["aarch64"]);
}

#[test]
fn a_known_bug_whose_case_now_fails_otherwise_is_fixed() {
    let sandbox = with_llc(MISCOMPILE);
    sandbox.write("sum.ll", SUM);
    let gate = "gate sum.ll --llc ./llc --flags=-O2 --baseline known --cases 0";
    sandbox.run(&format!("{gate} --accept")).exits(0);
    let crashing = with_llc("case $text in *' = add '*) kill -SEGV $$;; esac");
    let copied = Command::new("cp").args([crashing.path("llc"), sandbox.path("llc")]).status();
    assert!(copied.unwrap().success());
    sandbox.run(&format!("{gate} --accept")).exits(0).says("1 new, 0 known, 1 fixed");
    sandbox.run(gate).exits(0).says("0 new, 1 known, 0 fixed");
}
