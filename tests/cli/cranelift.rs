//! The Cranelift back end.
#![cfg(feature = "cranelift")]

use std::path::Path;

use crate::support::{Sandbox, field, in_repository};

#[test]
fn campaigns_compare_on_each_target_and_find_only_known_bugs() {
    let known = in_repository("corpus/cranelift");
    for target in ["x86-64", "aarch64", "riscv64"] {
        let line = format!("gate --backend cranelift --target {target} --baseline {known}");
        let result = Sandbox::new().run(&format!("{line} --cases 120 --json")).exits(0).json();
        assert!(result["compared"].as_u64().unwrap() >= 115, "{result}");
        assert_eq!(result["fixed"].as_array().unwrap().len(), 0, "{result}");
    }
}

#[test]
fn a_finding_comes_with_a_run_test() {
    let sandbox = Sandbox::new();
    let reproducer = |name: &str, text: &str| {
        sandbox.write(name, text);
        let found =
            sandbox.run(&format!("check {name} --backend cranelift --json")).exits(1).json();
        sandbox.read(Path::new(&field(&found["findings"], "file")[0]).with_file_name("repro.clif"))
    };
    let floats = (0..9).map(|index| format!("float %x{index}, ")).collect::<String>();
    let last = format!("; target: riscv64\ndefine i32 @f({floats}i32 %n) {{\n  ret i32 %n\n}}");
    let direct = reproducer("last.ll", &last);
    assert!(direct.starts_with("test run\n") && direct.contains("; run: %f("), "{direct}");

    let swap = "; target: aarch64\ndefine void @f(ptr %p, i32 %old) {
        %pair = cmpxchg ptr %p, i32 %old, i32 7 seq_cst seq_cst\n  ret void\n}";
    let closed = reproducer("swap.ll", swap);
    assert!(closed.contains("atomic_cas") && closed.ends_with("; run: %run() == 1\n"), "{closed}");
}

#[test]
fn what_cranelift_lacks_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run("fuzz --backend cranelift --target x86-32").exits(2).says("not x86-32");
    sandbox.run("fuzz --backend cranelift --flags=opt_level=9").exits(2).says("opt_level=9");
    sandbox.write("odd.ll", "define i32 @f(i32 %x) {\n%t = trunc i32 %x to i7\nret i32 %x\n}");
    sandbox.run("check odd.ll --backend cranelift").exits(2).says("odd-widths");
}
