//! Which executor runs each configuration, and what the summary says of it.

use crate::support::*;

const AVX2: &str = "--flags='-O2 -mattr=+avx2'";
/// Without a processor for it, little vector code can run in this configuration.
const ON_UNICORN: &str = "--backend llvm --exec unicorn --seed 1 --cases 12 --flags=-O2 \
                          --flags='-O2 -mattr=+avx2'";

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[test]
fn auto_runs_natively_what_unicorn_cannot_whatever_the_jobs() {
    let fuzz = |jobs| {
        let line = "fuzz --backend llvm --seed 1 --cases 12 --no-reduce --json --flags=-O2";
        Sandbox::new().run(&format!("{line} {AVX2} -j{jobs}")).json()["configs"].clone()
    };
    let configs = fuzz(1);
    assert_eq!(field(&configs, "flags"), ["-O2", "-O2 -mattr=+avx2"]);
    assert_eq!(field(&configs, "exec"), ["unicorn", "native"]);
    assert_eq!(configs[1]["unsupported"] == 0, is_x86_feature_detected!("avx2"));
    assert_eq!(configs, fuzz(2));
}

#[test]
fn a_named_configuration_that_mostly_cannot_run_is_no_pass() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!("fuzz {ON_UNICORN} --json")).exits(2);
    let configs = &ran.says("with '-O2 -mattr=+avx2': the code needs AVX").json()["configs"];
    assert_eq!(field(configs, "exec"), ["unicorn", "unicorn"]);
    assert_eq!((&configs[0]["compared"], &configs[0]["unsupported"]), (&12.into(), &0.into()));
    assert!(configs[1]["reason"].as_str().unwrap().contains("AVX2"), "{configs}");

    let merged = sandbox.run("merge phidiff-out --out merged --json").exits(2).json();
    assert_eq!(merged["configs"], *configs);
    let gate = format!("gate {ON_UNICORN} --baseline known --accept");
    let ran = sandbox.run(&gate).exits(2).says("gate failed");
    ran.says("llvm back end, executor unicorn").says("12 compared (unicorn)");
    assert!(!sandbox.path("known").exists());
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[test]
fn a_bug_that_only_the_processor_shows_is_found_on_every_executor() {
    // Without SSE, llc copies a float through the x87, which quiets this signalling NaN.
    let copy = "; call: @f()
        @from = global i32 2139095041
        @to = global i32 0
        define void @f() {
          %x = load volatile float, ptr @from
          store volatile float %x, ptr @to
          ret void
        }";
    let sandbox = Sandbox::new();
    sandbox.write("copy.ll", copy);
    for exec in ["auto", "native", "unicorn"] {
        let line = "check copy.ll --backend llvm --target x86-32 --flags='-O2 -mattr=-sse'";
        sandbox.run(&format!("{line} --exec {exec}")).exits(1).says("expected 0x80, got 0xc0");
    }
}

#[test]
fn several_jobs_run_under_a_limit_on_address_space() {
    for (mebibytes, jobs) in [(800, "1 of 8"), (1300, "2 of 8"), (3072, "6 of 8")] {
        let line = "fuzz --seed 1 --cases 48 -j8 --json";
        let (sandbox, phidiff) = (Sandbox::new(), env!("CARGO_BIN_EXE_phidiff"));
        let script = format!("ulimit -v {}; exec \"$0\" {line}", mebibytes << 10);
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, phidiff]).current_dir(sandbox.path(""));
        let summary = Ran::from(shell.output().unwrap()).exits(0).says(jobs).json();
        assert_eq!(field(&summary["configs"], "compared"), ["48"; 4]);
    }
}

#[test]
fn a_named_configuration_that_runs_none_of_the_files_is_no_pass() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "count.ll",
        "define i64 @f(i64 %x, i64 %y) { %n = xor i64 %x, -1 %r = and i64 %n, %y ret i64 %r }",
    );
    sandbox.write("plain.ll", "define i64 @f(i64 %x) { ret i64 %x }");
    let settings = "backend = 'llvm'\ntarget = 'riscv64'\nexec = 'unicorn'\nflags = ['-O2', '-O2 -mattr=+zbb']";
    sandbox.write("phidiff.toml", settings);
    for command in ["check", "gate --cases 0"] {
        let ran = sandbox.run(&format!("{command} count.ll")).exits(2);
        ran.says("nothing was compared with '-O2 -mattr=+zbb': the code needs Zbb");
        sandbox.run(&format!("{command} count.ll plain.ll")).exits(0);
    }
}

#[test]
fn programs_that_share_a_pool_of_addresses_are_linked_apart() {
    let setup = "--backend llvm --target riscv64 --flags='-O2 -code-model=large' --json";
    let sandbox = Sandbox::new();
    let summary = sandbox.run(&format!("fuzz {setup} --seed 1 --cases 8 -j1 --no-reduce")).json();
    assert_eq!((&summary["compared"], &summary["errors"]), (&8.into(), &0.into()));
    let caller = |callee| {
        format!(
            "declare void @{callee}()\ndefine void @to_{callee}() {{ call void @{callee}() ret void }}\n"
        )
    };
    sandbox.write("two.ll", caller("a") + &caller("b"));
    assert_eq!(sandbox.run(&format!("check two.ll {setup}")).exits(0).json()["compared"], 2);
}
