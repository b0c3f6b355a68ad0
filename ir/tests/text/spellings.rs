//! What other versions of LLVM, and clang, write for the same program.

use phidiff_ir::{Printer, Target, parse, parse_for};

use crate::{TOUR, read};

fn function(body: &str) -> String {
    format!(
        "%pair = type {{ i32, i32 }}\n@g = global [4 x i32] zeroinitializer\ndefine void @f(i32* %p) {{\n{body}\nret void\n}}"
    )
}

#[test]
fn old_and_new_spellings_mean_the_same() {
    for (written, printed) in [
        ("%v = load i32* %p, align 0", "%v = load i32, ptr %p\n"),
        ("%q = getelementptr %pair* null, i32 0, i32 1", "getelementptr { i32, i32 }, ptr null,"),
        ("%v = cmpxchg i32* %p, i32 0, i32 1 acq_rel", "acq_rel acquire\n  %v = extractvalue"),
        ("call void (i32*)* @f(i32* %p)", "call void @f(ptr %p)"),
        ("call void bitcast (void (i32*)* @f to void ()*)()", "call void @f()"),
        ("call void @llvm.memset.p0i8.i32(i8* %p, i8 0, i32 4, i32 1, i1 true)", "i32 4, i1 true)"),
        ("call void @llvm.lifetime.end.p0(ptr %p)", "(i64 -1, ptr %p)"),
        ("store i32 1, i32* getelementptr inbounds ([4 x i32]* @g, i32 0, i32 2)", "@g, i64 8)"),
        ("store i32 add (i32 ptrtoint (ptr @g to i32), i32 -2), ptr %p", "@g, i64 -2) to i32)"),
        ("store <2 x i8> splat (i8 255), ptr %p", "<i8 -1, i8 -1>"),
        ("store i8 u0x80, ptr %p", "store i8 -128"),
        ("add i8 1, 2\nbr label %2\n%3 = add i8 %1, 1", "b2:\n  %v3 = add i8 %v1, 1"),
        ("%\"a b\" = add i8 1, 2 /* why */", "%\"a b\" = add"),
        ("%v = call i32 @llvm.nacl.atomic.load.i32(i32* %p, i32 6)", "ptr %p seq_cst, align 4"),
        ("%v = call i32 @llvm.nacl.atomic.rmw.i32(i32 6, i32* %p, i32 1, i32 6)", "atomicrmw xchg"),
        ("call void @llvm.nacl.atomic.fence.all()", "fence seq_cst"),
        (
            "%v = call i1 @llvm.nacl.atomic.is.lock.free(i32 7, i8* null)\nstore i1 %v, ptr %p",
            "store i1 false",
        ),
    ] {
        let text = read(&function(written)).case.to_string();
        assert!(text.contains(printed), "{written}\n{text}");
    }
}

#[test]
fn typed_pointers_read_back() {
    let mut printer = Printer::new(12);
    printer.module(&read(TOUR).case.module, "c1.");
    let text = printer.finish();
    assert!(!text.contains(" ptr ") && !text.contains("disjoint"), "{text}");
    assert!(read(&text).case.module.function_named("c1.memory").is_some());
}

const FROM_CLANG: &str = r#"source_filename = "a.c"
target triple = "x86_64-pc-linux-gnu"
module asm "nop"
$f = comdat any
@.str = private unnamed_addr constant [1 x i8] zeroinitializer, section "s", align 1
@llvm.used = appending global [1 x ptr] [ptr @f]
define linkonce_odr dso_local i32 @f(ptr nocapture noundef readonly %0) unnamed_addr #0 comdat !dbg !2 {
    #dbg_value(ptr %0, !2, !DIExpression(), !2)
  call void @llvm.dbg.value(metadata ptr %0, metadata !2, metadata !DIExpression())
  %2 = load i32, ptr @.str, align 4, !tbaa !2, !range !1, !dbg !2
  ret i32 %2
}
define void @variadic(...) { ret void }
attributes #0 = { nounwind memory(argmem: read) "target-cpu"="x86-64" "unsafe-fp-math"="false" }
!1 = !{i32 0, i32 5}
!2 = distinct !DISubprogram(name: "f", flags: A | B)
"#;

#[test]
fn a_compiler_gets_the_users_words_without_unchecked_promises() {
    let parsed = parse(FROM_CLANG).unwrap();
    let module = &parsed.case.module;
    assert!(module.to_string().contains("align 4, !range !{i32 0, i32 5}\n"));
    let own = parsed.own_text(FROM_CLANG, &[(module, "")], 22);
    for kept in ["noundef", "!range !1", "\"target-cpu\"", "#dbg_value", "@.str = internal"] {
        assert!(own.contains(kept), "{kept}\n{own}");
    }
    for gone in ["!tbaa", "readonly", "memory(", "comdat", "section", "@variadic", "asm", "used"] {
        assert!(!own.contains(gone), "{gone}\n{own}");
    }
    assert!(parsed.has_own_text(module, Target::X86_64));
    assert!(!parsed.has_own_text(module, Target::Riscv64));
}

#[test]
fn a_constant_offset_follows_the_target() {
    let text = "@g = global ptr getelementptr ({ ptr, i8 }, ptr @g, i32 0, i32 1)";
    assert!(parse(text).unwrap().skipped_globals[0].diagnostic.message.contains("; target:"));
    assert!(read(&format!("; target: aarch64\n{text}")).case.to_string().contains("i64 8"));
    assert!(parse_for(text, Some(Target::X86_32)).unwrap().case.to_string().contains("i64 4"));
}
