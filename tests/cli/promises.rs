//! What reaches a compiler of the promises in a user's file.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Ran, Sandbox};

/// Checks `text` with a compiler that keeps what it reads, and then passes it through `sed`.
fn check_with(sandbox: &Sandbox, text: &str, sed: &str) -> Ran {
    let script = format!(
        "#!/bin/sh\ntee -a seen | sed '{sed}' |\n\
         $(command -v llc-22 llc | head -1) -mtriple=x86_64-linux-gnu -filetype=obj -function-sections -data-sections\n"
    );
    sandbox.write("cc", script);
    std::fs::set_permissions(sandbox.path("cc"), std::fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.write(
        "phidiff.toml",
        "backend = 'command'\n[command]\nargs = ['./cc']\nfeatures = ['all']",
    );
    sandbox.write("f.ll", text);
    sandbox.run("check f.ll")
}

fn counting_loop(property: &str) -> String {
    format!(
        "; call: @f(ptr @g)
@g = global [8 x i8] zeroinitializer
define void @f(ptr %p) unnamed_addr nosync vscale_range(2,2) \"no-realign-stack\" \"probe-stack\"=\"false\" {{
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %j, %loop ]
  store i8 %i, ptr %p, !llvm.access.group !0, !llvm.mem.parallel_loop_access !1
  %j = add i8 %i, 1
  %more = icmp ult i8 %j, 9
  br i1 %more, label %loop, label %done, !llvm.loop !1
done:
  ret void
}}
!0 = distinct !{{}}
!1 = distinct !{{!1, !2}}
!2 = !{{{property}}}
"
    )
}

#[test]
fn an_unchecked_promise_is_erased_and_the_line_says_so() {
    for property in
        ["!\"llvm.loop.parallel_accesses\", !0", "!\"llvm.loop.vectorize.enable\", i1 1"]
    {
        let sandbox = Sandbox::new();
        let ran = check_with(&sandbox, &counting_loop(property), "").exits(0);
        let seen = sandbox.read("seen");
        assert!(seen.contains("store i8 %i") && !seen.contains("unnamed_addr"), "{seen}");
        for gone in [
            "!llvm.loop",
            "!llvm.access.group",
            "!llvm.mem.parallel_loop_access",
            "nosync",
            "vscale_range",
            "no-realign-stack",
            "probe-stack",
        ] {
            assert!(!seen.contains(gone) && ran.stdout.contains(gone), "{gone}\n{}", ran.stdout);
        }
    }
    let sandbox = Sandbox::new();
    check_with(&sandbox, &counting_loop("!\"llvm.loop.unroll.disable\""), "").exits(0);
    assert!(sandbox.read("seen").contains("!llvm.loop !1"));
}

#[test]
fn our_edits_to_a_file_cause_no_finding() {
    let sandbox = Sandbox::new();
    let windows = "target triple = \"x86_64-pc-windows-msvc\"
define i8 @f(i8 %x) {
  ret i8 %x
}
!llvm.linker.options = !{!0}
!llvm.dependent-libraries = !{!0}
!0 = !{!\"/DEFAULTLIB:uuid.lib\"}
";
    sandbox.write("windows.ll", windows);
    sandbox.run("check windows.ll --flags=-O2").exits(0).says("!llvm.linker.options");

    for name in [".text", ".text.f", ".Lfunc_end0", "_GLOBAL_OFFSET_TABLE_"] {
        let text = format!(
            "@{name} = private global i8 5\ndefine i8 @f() {{\n  %v = load i8, ptr @{name}\n  ret i8 %v\n}}"
        );
        sandbox.write("private.ll", text);
        sandbox.run("check private.ll --backend llvm --flags=-O0").exits(0);
    }

    let wide =
        ["i64 %a", "i64 %b", "i64 %c", "i64 %d", "i64 %e", "i64 %f", "i64 %g", "i128 %h", "i64 %i"]
            .join(", ");
    let tail = format!(
        "target triple = \"x86_64-linux-gnu\"
define i64 @g({wide}) noinline {{\n  ret i64 %i\n}}
define i64 @f({wide}) {{\n  %r = musttail call i64 @g({wide})\n  ret i64 %r\n}}\n"
    );
    sandbox.write("tail.ll", tail);
    sandbox.run("check tail.ll --backend llvm --target riscv64 --flags=-O2").exits(0);
}

#[test]
fn an_extension_that_the_receiver_does_not_expect_gives_no_verdict() {
    for (callee, call) in [
        ("i1 @g(i1 %b)", "i1 @g(i1 signext true)"),
        ("i1 @g(i1 zeroext %b)", "i1 @g(i1 true)"),
        ("signext i1 @g(i1 %b)", "i1 @g(i1 true)"),
        ("i1 @g(i1 %b)", "zeroext i1 @g(i1 true)"),
    ] {
        let sandbox = Sandbox::new();
        let text = format!(
            "define {callee} {{\n  ret i1 %b\n}}\ndefine i1 @f() {{\n  %r = call {call}\n  ret i1 %r\n}}"
        );
        sandbox.write("f.ll", text);
        sandbox.run("check f.ll").says("@f: inconclusive: call with the wrong signature");
    }
}

/// Reduction leaves such calls in the cases that users store.
#[test]
fn an_extension_that_the_receiver_ignores_is_compared() {
    let sandbox = Sandbox::new();
    let text = "define signext i8 @g(i8 %b) {\n  ret i8 %b\n}
        define i8 @f(i8 %b) {\n  %r = call i8 @g(i8 zeroext %b)\n  ret i8 %r\n}";
    sandbox.write("f.ll", text);
    sandbox.run("check f.ll").exits(0).says("2 compared");
}

/// Each compiler here is wrong only where it sees the promise.
#[test]
fn a_checked_promise_reaches_the_compiler_and_survives_reduction() {
    let text = |param: &str, attributes: &str, metadata: &str| {
        format!(
            "; call: @f(i32 5)
@g = global i32 7
@h = global i32 9
define i32 @f(i32 {param} %x) {attributes} {{
  %idle = mul i32 %x, %x
  %v = load i32, ptr @g{metadata}
  %zero = sub i32 %v, 7
  %r = or i32 %x, %zero
  ret i32 %r
}}
!0 = !{{}}
!1 = !{{i32 1}}
"
        )
    };
    for (text, kept) in [
        (text("", "", ", !invariant.load !0"), "!invariant.load"),
        (text("", "", ", !nontemporal !1"), "!nontemporal"),
        (text("", "readonly", ""), "readonly"),
        (text("returned", "", ""), "returned"),
    ] {
        let sandbox = Sandbox::new();
        let sed = format!("/{kept}/,$ s/ret i32 .*/ret i32 123/");
        let ran = check_with(&sandbox, &text, &sed).exits(1);
        let case = ran.stdout.split("to replay it: phidiff check ").nth(1).unwrap();
        let case = sandbox.read(case.lines().next().unwrap());
        assert!(case.contains(kept) && !case.contains("mul"), "{case}");
        assert!(!ran.stdout.contains("erased"), "{}", ran.stdout);
    }
}

#[test]
fn a_run_that_breaks_a_promise_has_no_verdict() {
    let invariant = "%v = load i8, ptr @g, !invariant.load !{}";
    let local = "%p = alloca i8\nstore i8 1, ptr %p";
    for (attributes, body, holds) in [
        ("", &*format!("store i8 1, ptr @h\n{invariant}"), true),
        ("", &format!("store i16 1, ptr @g\nstore i16 0, ptr @g\n{invariant}"), false),
        ("", &format!("{invariant}\ncall void @set(ptr @g)"), false),
        ("", &format!("{local}\n%v = load i8, ptr %p, !invariant.load !{{}}"), false),
        ("memory(none)", &format!("{local}\ncall void @set(ptr %p)\nload i8, ptr @fixed"), true),
        ("memory(none)", "load i8, ptr @g", false),
        ("memory(read)", "load i8, ptr @g", true),
        ("memory(read)", "call void @set(ptr @g)", false),
        ("readonly", "load volatile i8, ptr @g", false),
        ("readonly", "call void @outside()", false),
        ("writeonly", "call void @set(ptr @g)", true),
        ("", &format!("{local}\ncall void @liar(ptr %p)"), false),
        ("", "call void @outside() readnone noreturn", true),
        ("noreturn", "", false),
        ("noreturn", "call void @llvm.trap()", true),
        ("willreturn", "call void @llvm.trap()", false),
        ("", "call i8 @first(i8 1, i8 1)", true),
        ("", "call i8 @first(i8 1, i8 2)", false),
        ("", "call void @again(i1 false)", true),
        ("", "call void @again(i1 true)", false),
    ] {
        let sandbox = Sandbox::new();
        let text = format!(
            "; call: @f()
@g = global i16 0
@h = global i8 0
@fixed = constant i8 0
declare void @outside() memory(none)
define void @set(ptr %p) {{ store i8 1, ptr %p ret void }}
define void @liar(ptr %p) readonly {{ call void @set(ptr %p) ret void }}
define i8 @first(i8 returned %a, i8 %b) {{ ret i8 %b }}
define void @again(i1 %c) norecurse {{
  br i1 %c, label %more, label %done
more:
  call void @again(i1 false)
  br label %done
done:
  ret void
}}
define void @f() {attributes} {{\n{body}\nret void\n}}"
        );
        sandbox.write("f.ll", text);
        let ran = sandbox.run("run f.ll");
        let verdict = (ran.status, ran.stdout.contains("may not hold"));
        assert_eq!(verdict, if holds { (0, false) } else { (2, true) }, "{attributes} {body}");
    }
}
