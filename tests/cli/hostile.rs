//! Faults that only a hostile machine shows are found, and keep their kind through reduction.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::llvm::real_llc;
use crate::support::Sandbox;

/// A sandbox whose `./llc` passes the real one's assembly through a `sed` script.
fn with_edited_assembly(triple: &str, edit: &str) -> Sandbox {
    let (sandbox, llc) = (Sandbox::new(), real_llc());
    let mut assembler = llc.replace("llc", "llvm-mc");
    if triple.starts_with("riscv") {
        assembler += " -mattr=+d -target-abi=lp64d";
    }
    let text = format!(
        "#!/bin/bash\n[ \"$1\" = --version ] && exec {llc} --version\n\
         [[ $* = *-filetype=obj* ]] || exec {llc} \"$@\"\nset -o pipefail\n\
         {llc} \"${{@/-filetype=obj/-filetype=asm}}\" | sed -E '{edit}' |\n\
         {assembler} -triple={triple} -filetype=obj\n"
    );
    // A file that this process has had open for writing may be busy when a test forks meanwhile.
    sandbox.write("llc.txt", text);
    let copied = Command::new("cp").args([sandbox.path("llc.txt"), sandbox.path("llc")]).status();
    assert!(copied.unwrap().success());
    std::fs::set_permissions(sandbox.path("llc"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox
}

/// The real `llc` passes `text`, and the edited one fails with `message` on the reduced case.
fn assert_found(target: &str, edit: &str, text: &str, message: &str) {
    let triple = target.replace("x86-32", "i686").replace('-', "_") + "-linux-gnu";
    let sandbox = with_edited_assembly(&triple, edit);
    sandbox.write("case.ll", format!("; backend: llvm\n; target: {target}\n; flags: -O2\n{text}"));
    sandbox.run(&format!("check case.ll --llc {}", real_llc())).exits(0);
    sandbox.run("check case.ll --llc ./llc").exits(1).says(message);
}

#[test]
fn a_red_zone_that_is_too_large_is_found_in_a_campaign() {
    // Each spill and reload in the red zone moves 1,000 bytes or more further down.
    let sandbox = with_edited_assembly("x86_64-linux-gnu", r"s/-([0-9]+)\(%rsp/-1024-\1(%rsp/");
    let fuzz = "fuzz --backend llvm --target x86-64 --flags=-O0 --llc ./llc";
    let ran = sandbox.run(&format!("{fuzz} --seed 1 --cases 200 --stop-at-first --no-reduce -j1"));
    ran.exits(1).says("when a signal overwrites the memory below the stack");
}

#[test]
fn a_frame_that_is_never_allocated_is_found() {
    let text = "
        ; call: @f(i32 7)
        define i32 @f(i32 %x) {
          %slot = alloca i32
          store volatile i32 %x, ptr %slot
          %r = load volatile i32, ptr %slot
          ret i32 %r
        }";
    let edit = r"/sp, sp, #16/d; s/\[sp, #12\]/[sp, #-4]/";
    assert_found("aarch64", edit, text, "when a signal overwrites the memory below the stack");
}

#[test]
fn an_aligned_move_from_an_unaligned_global_is_found() {
    let text = "
        @bytes = global [16 x i8] zeroinitializer, align 1
        define <4 x float> @f() {
          %v = load <4 x float>, ptr @bytes, align 1
          ret <4 x float> %v
        }";
    assert_found("x86-64", "s/movups/movaps/", text, "no more than its stated alignment");
}

#[test]
fn a_store_that_only_a_callee_could_see_is_found_missing() {
    let text = "
        @flag = dso_local global i32 0
        declare void @wait()
        define void @f() {
          store i32 77, ptr @flag
          call void @wait()
          store i32 0, ptr @flag
          ret void
        }";
    // Drops a store that comes just before a call.
    assert_found(
        "x86-32",
        r"/movl\s+\$77/{N; s/.*\n(.*call)/\1/}",
        text,
        "expected 0x4d, got 0x00",
    );
}

#[test]
fn a_reserved_register_is_left_alone_by_the_code_and_by_its_callees() {
    for (target, register, edit) in [
        ("aarch64", "x18", r"s/^\s+ret$/ mov x18, 0\n ret/"),
        ("riscv64", "x31", r"s/^\s+ret$/ li x31, 0\n ret/"),
    ] {
        let text = |attribute: &str| {
            format!(
                "declare void @out()
                define float @f(float %x) {attribute} {{
                  call void @out() %y = frem float %x, 3.0 %z = fadd float %y, 1.0 ret float %z
                }}"
            )
        };
        let attribute = format!("\"target-features\"=\"+reserve-{register}\"");
        assert_found(target, edit, &text(&attribute), "the reserved register");

        let sandbox = with_edited_assembly(&format!("{target}-linux-gnu"), edit);
        sandbox.write("case.ll", text(""));
        let check = format!("check case.ll --llc ./llc --target {target}");
        sandbox.run(&format!("{check} --flags=-O2")).exits(0);
        sandbox.run(&format!("{check} --flags=-mattr=+reserve-{register}")).exits(1);
    }
}

#[test]
fn a_long_file_with_noise_gets_the_checks_that_a_campaign_samples() {
    let stores = "store volatile i32 %x, i32* @g\n".repeat(200);
    let file = |end: &str| {
        format!(
            "; noise: 7\n; call: @f(i32 7)\n@g = global i32 0, align 64\n@c = constant i32 3, align 64
            define i32 @f(i32 %x) {{ {stores} {end} }}"
        )
    };
    let slot = "%slot = alloca i32 store volatile i32 %x, i32* %slot
        %y = load volatile i32, i32* %slot ret i32 %y";
    assert_found("x86-64", r"s/-4\(%rsp/-200(%rsp/", &file(slot), "when a signal overwrites");
    let load = "%y = load volatile i32, i32* @c ret i32 %y";
    assert_found("x86-64", r"s/^\s+retq/ movl $3, c(%rip)\n retq/", &file(load), "constant");

    if cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        let sandbox = with_edited_assembly("x86_64-linux-gnu", "/mfence|lock/d");
        sandbox.write("fence.ll", file("fence seq_cst ret i32 0"));
        let options = "fence.ll --llc ./llc --target x86-64 --flags=-O2 --exec native";
        sandbox.run(&format!("check {options}")).exits(1).says("barrier");
        sandbox.run(&format!("reduce {options} --output small.ll")).exits(0);
        assert!(sandbox.read("small.ll").lines().count() < 30);
    }
}

#[test]
fn inline_stack_probes_reach_the_compiler() {
    let text = "declare void @out(i8*)
        define void @f() \"probe-stack\"=\"inline-asm\" {
          %buffer = alloca i8, i32 9000
          call void @out(i8* %buffer)
          ret void
        }";
    assert_found("x86-64", r"s/movq\s+\$0, \(%rsp\)/ud2/", text, "probe-stack");
}

#[test]
fn a_call_that_needs_a_reserved_register_is_no_crash() {
    let sandbox = Sandbox::new();
    let params: Vec<_> = (0..12).map(|index| format!("i64 %x{index}")).collect();
    let text = format!(
        "define fastcc i64 @many({}) noinline {{ ret i64 %x9 }}
        define i64 @f(i64 %x) {{ %y = call fastcc i64 @many({}) ret i64 %y }}
        define i64 @other(i64 %x) {{ ret i64 %x }}",
        params.join(", "),
        ["i64 %x"; 12].join(", ")
    );
    sandbox.write("case.ll", text);
    let check = "check case.ll --backend llvm --target riscv64 --flags=-mattr=+reserve-x28";
    sandbox.run(check).exits(0).says("@f: unsupported").says("has been reserved");
}
