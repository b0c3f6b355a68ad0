//! The decisions of `docs/semantics.md`, each as a few lines of IR.

use phidiff_ir::{Case, Target, parse};

use crate::reference::{Reason, Reference, Unsupported};

const PRELUDE: &str = "
@g = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@h = global i32 5
@constant = constant i32 6
declare i32 @outside(i32)
define void @write(ptr %p) {
  store i32 1, ptr %p
  ret void
}
define ptr @escape() {
  %a = alloca i32
  ret ptr %a
}
define float @identity(float %x) {
  ret float %x
}
define i32 @strict(i32 noundef %x) {
  ret i32 %x
}
";

fn case(text: &str) -> Case {
    let parsed = parse(text).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    assert!(parsed.skipped.is_empty(), "{:?}\n{text}", parsed.skipped);
    parsed.case
}

/// The result of a body that defines `%r` of type `ty`, or why it has none. `;` ends a line.
fn result_on(target: Target, ty: &str, body: &str) -> String {
    let body = body.replace("; ", "\n");
    let case =
        case(&format!("; call: @f()\n{PRELUDE}define {ty} @f() {{\n{body}\nret {ty} %r\n}}"));
    match &Reference::new(&case, target).unwrap().runs[0] {
        Ok(run) => run.observation.result().unwrap().to_string()[ty.len() + 1..].to_owned(),
        Err(why) => format!("{:?}", why.reason),
    }
}

fn check(table: &[(&str, &str, &str)]) {
    for (ty, body, expected) in table {
        assert_eq!(result_on(Target::X86_64, ty, body), *expected, "{body}");
    }
}

#[test]
fn unknown_values_flow() {
    check(&[
        ("i32", "%r = and i32 undef, 0", "0"),
        ("i32", "%r = and i32 poison, 0", "poison"),
        ("i32", "%u = freeze i32 undef; %r = xor i32 %u, %u", "undef"),
        ("i32", "%r = add nsw i32 undef, 1", "poison"),
        ("i32", "%r = shl i32 1, undef", "poison"),
        ("i32", "%p = shl i32 1, 32; %r = freeze i32 %p", "undef"),
        ("i32", "%r = select i1 true, i32 1, i32 poison", "1"),
        ("i32", "%r = select i1 undef, i32 1, i32 poison", "poison"),
        ("i32", "%r = udiv i32 1, undef", "BadDivisor"),
        ("i32", "%r = sdiv i32 undef, -1", "DivisionOverflow"),
        ("i32", "br i1 undef, label %a, label %a; a:; %r = add i32 0, 0", "UnknownBranch"),
        ("i32", "%r = extractelement <2 x i32> <i32 1, i32 undef>, i32 0", "1"),
        ("i32", "%r = extractelement <2 x i32> <i32 1, i32 2>, i32 2", "poison"),
        (
            "<2 x i8>",
            "%r = shufflevector <2 x i8> <i8 1, i8 2>, <2 x i8> <i8 3, i8 4>, <2 x i32> <i32 3, i32 poison>",
            "<4, poison>",
        ),
        (
            "<4 x i8>",
            "%r = bitcast <2 x i16> <i16 258, i16 undef> to <4 x i8>",
            "<2, 1, undef, undef>",
        ),
        ("i3", "%r = bitcast <3 x i1> <i1 true, i1 true, i1 false> to i3", "3"),
        (
            "{ i8, i1 }",
            "%r = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 127, i8 1)",
            "{ -128, true }",
        ),
        ("i8", "%r = call i8 @llvm.vector.reduce.smax.v3i8(<3 x i8> <i8 -1, i8 3, i8 2>)", "3"),
        ("i8", "%r = call i8 @llvm.cttz.i8(i8 0, i1 true)", "poison"),
        ("i32", "%r = call i32 @strict(i32 undef)", "BrokenPromise"),
        ("i32", "%r = call range(i32 0, 4) i32 @strict(i32 4)", "poison"),
    ]);
}

#[test]
fn nans_keep_their_bits_only_through_sign_operations() {
    let nan = "%n = fdiv float 0.0, 0.0";
    let signalling = "0x7FF4000000000000";
    check(&[
        ("float", &format!("{nan}; %r = fneg float %n"), "nan"),
        ("i32", &format!("{nan}; %r = bitcast float %n to i32"), "undef"),
        ("i1", &format!("{nan}; %r = fcmp uno float %n, 0.0"), "true"),
        ("float", &format!("{nan}; store float %n, ptr @h; %r = load float, ptr @h"), "nan"),
        (
            "float",
            &format!("{nan}; %r = call float @llvm.copysign.f32(float 1.0, float %n)"),
            "undef",
        ),
        ("float", &format!("%r = fneg float {signalling}"), "nan(0xffa00000)"),
        (
            "float",
            &format!("%r = call float @llvm.minnum.f32(float {signalling}, float 1.0)"),
            "undef",
        ),
        ("float", "%r = call float @llvm.minnum.f32(float 0x7FF8000000000000, float 1.0)", "1.0"),
        ("float", "%r = call float @llvm.maxnum.f32(float 0.0, float -0.0)", "undef"),
        ("float", "%r = call float @llvm.minimum.f32(float 0.0, float -0.0)", "-0.0"),
        (
            "double",
            "%r = call double @llvm.fmuladd.f64(double 0.1, double 10.0, double -1.0)",
            "undef",
        ),
        ("float", "%r = fdiv ninf float 1.0, 0.0", "poison"),
        ("i8", "%r = fptoui float -0.5 to i8", "0"),
    ]);
    let returned = format!("%r = call float @identity(float {signalling})");
    assert_eq!(result_on(Target::X86_64, "float", &returned), "nan(0x7fa00000)");
    assert_eq!(result_on(Target::X86_32, "float", &returned), "nan");
}

#[test]
fn addresses_keep_their_object() {
    let slot = "%a = alloca [2 x i32]; %b = getelementptr i32, ptr %a, i32 1; store i32 7, ptr %b";
    let through = "%i = ptrtoint ptr %a to i32; %j = add i32 %i, 4; store i32 %j, ptr @h";
    let distance = "%i = ptrtoint ptr @g to i64; %j = ptrtoint ptr @h to i64; %d = sub i64 %j, %i";
    check(&[
        (
            "i32",
            &format!(
                "{slot}; {through}; %k = load i32, ptr @h; %p = inttoptr i32 %k to ptr; %r = load i32, ptr %p"
            ),
            "7",
        ),
        ("i64", &format!("{slot}; %r = ptrtoint ptr %a to i64"), "undef"),
        (
            "i64",
            &format!(
                "{slot}; %i = ptrtoint ptr %a to i64; %j = ptrtoint ptr %b to i64; %r = sub i64 %j, %i"
            ),
            "4",
        ),
        ("i1", &format!("{slot}; %r = icmp ult ptr %a, %b"), "true"),
        ("i1", &format!("{slot}; %r = icmp eq ptr %a, @g"), "false"),
        ("i1", &format!("{slot}; %r = icmp ult ptr %a, @g"), "undef"),
        ("i1", "%r = icmp eq ptr @write, null", "false"),
        (
            "i32",
            &format!("{distance}; %p = getelementptr i8, ptr @g, i64 %d; %r = load i32, ptr %p"),
            "OutOfBounds",
        ),
        (
            "i32",
            "%i = ptrtoint ptr @h to i64; %j = xor i64 %i, 0; %p = inttoptr i64 %j to ptr; %r = load i32, ptr %p",
            "5",
        ),
        ("i32", "%p = getelementptr [4 x i32], ptr @g, i32 1, i32 -1; %r = load i32, ptr %p", "4"),
        ("ptr", "%r = getelementptr inbounds [4 x i32], ptr @g, i32 2, i32 -5", "poison"),
        ("i32", "%p = getelementptr i8, ptr @g, i32 2; %r = load i32, ptr %p", "Misaligned"),
        ("i32", "%a = alloca i32, align 1; %r = load i32, ptr %a", "Misaligned"),
        ("i64", "%r = load i64, ptr @h, align 4", "OutOfBounds"),
        ("i32", "%r = atomicrmw add ptr @constant, i32 0 seq_cst", "ReadOnly"),
    ]);
}

#[test]
fn stack_objects_have_lifetimes() {
    let start = "call void @llvm.lifetime.start.p0(i64 4, ptr %a)";
    let save = "%s = call ptr @llvm.stacksave.p0(); %a = alloca i32";
    check(&[
        ("i32", "%a = alloca i32; %r = load i32, ptr %a", "undef"),
        ("i32", "%a = alloca i32; call void @write(ptr %a); %r = load i32, ptr %a", "1"),
        (
            "i32",
            "%a = alloca i32; tail call void @write(ptr %a); %r = load i32, ptr %a",
            "DeadObject",
        ),
        ("i32", "%a = call ptr @escape(); %b = alloca i32; %r = load i32, ptr %a", "DeadObject"),
        ("i32", &format!("%a = alloca i32; %r = load i32, ptr %a; {start}"), "DeadObject"),
        (
            "i32",
            &format!("%a = alloca i32; {start}; store i32 2, ptr %a; %r = load i32, ptr %a"),
            "2",
        ),
        (
            "i32",
            &format!("{save}; call void @llvm.stackrestore.p0(ptr %s); %r = load i32, ptr %a"),
            "DeadObject",
        ),
        ("ptr", "%r = alloca i8, i32 -1", "StackLimit"),
        ("i32", "%r = call i32 @f()", "StackLimit"),
    ]);
}

#[test]
fn padding_bits_belong_to_the_stored_type() {
    check(&[
        ("i17", "store i17 -2, ptr @h; %r = load i17, ptr @h", "-2"),
        ("<3 x i8>", "store i17 258, ptr @h; %r = load <3 x i8>, ptr @h", "<2, 1, undef>"),
        ("i1", "store i8 1, ptr @h; %r = load i1, ptr @h", "poison"),
        (
            "i8",
            "store <8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0>, ptr @h; %r = load i8, ptr @h",
            "5",
        ),
    ]);
}

#[test]
fn calls_and_block_operations() {
    let second = "%p = getelementptr i32, ptr @g, i32 1";
    let copy = |name| {
        format!(
            "{second}; call void @llvm.{name}.p0.p0.i64(ptr %p, ptr @g, i64 8, i1 false); %r = load <4 x i32>, ptr @g"
        )
    };
    check(&[
        ("<4 x i32>", &copy("memmove"), "<1, 1, 2, 4>"),
        ("<4 x i32>", &copy("memcpy"), "Overlap"),
        (
            "i32",
            "call void @llvm.memset.p0.i64(ptr @h, i8 1, i64 2, i1 false); %r = load i32, ptr @h",
            "257",
        ),
        ("i32", "%r = call i32 @strict(i64 1)", "SignatureMismatch"),
        ("i32", "%r = call i32 @g()", "BadCallee"),
        (
            "i32",
            "br label %loop; loop:; br i1 true, label %loop, label %end; end:; %r = add i32 0, 0",
            "StepLimit",
        ),
    ]);
}

#[test]
fn recursion_and_phis_keep_their_values() {
    let case = case(
        "; call: @fibonacci(i32 10) == 55
         ; call: @swap(i32 3) == 21
         ; call: @swap(i32 2) == 21
         define i32 @fibonacci(i32 %n) {
           %small = icmp ult i32 %n, 2
           br i1 %small, label %base, label %deep
         base:
           ret i32 %n
         deep:
           %i = sub i32 %n, 1
           %a = call i32 @fibonacci(i32 %i)
           %j = sub i32 %n, 2
           %b = call i32 @fibonacci(i32 %j)
           %sum = add i32 %a, %b
           ret i32 %sum
         }
         define i32 @swap(i32 %n) {
         entry:
           br label %loop
         loop:
           %a = phi i32 [ 21, %entry ], [ %b, %loop ]
           %b = phi i32 [ 12, %entry ], [ %a, %loop ]
           %i = phi i32 [ %n, %entry ], [ %next, %loop ]
           %next = sub i32 %i, 1
           switch i32 %next, label %loop [ i32 0, label %end ]
         end:
           ret i32 %a
         }",
    );
    let reference = Reference::new(&case, Target::X86_32).unwrap();
    assert_eq!(reference.conclusive().count(), 3);
    assert_eq!(reference.contradicted_calls().map(|(index, ..)| index).collect::<Vec<_>>(), [2]);
    assert_eq!(reference.coverage.instruction_count(), case.module.instruction_count());
}

#[test]
fn each_call_starts_afresh_and_shows_what_it_did() {
    let case = case(
        "; call: @f(i1 false)
         ; call: @f(i1 false)
         ; call: @f(i1 true)
         @g = global { i8, float } { i8 1, float 0.0 }
         declare void @note(i8)
         declare float @sqrtf(float)
         define void @f(i1 %stop) {
           %old = atomicrmw add ptr @g, i8 1 monotonic
           call void @note(i8 %old)
           %nan = call float @sqrtf(float -1.0)
           %p = getelementptr i8, ptr @g, i32 4
           store float %nan, ptr %p
           br i1 %stop, label %trap, label %end
         trap:
           call void @llvm.trap()
           unreachable
         end:
           ret void
         }",
    );
    let reference = Reference::new(&case, Target::Aarch64).unwrap();
    let returned = "@f(i1 false)\n  calls @note(i8 1)\n  changes @g+0 to 02\n  changes @g+4 to ?? ?? ?? ??\n  returns\n";
    assert_eq!(reference.show(0).to_string(), returned);
    assert_eq!(reference.show(1).to_string(), returned);
    assert_eq!(reference.show(2).to_string(), "@f(i1 true)\n  calls @note(i8 1)\n  traps\n");

    let memory = reference.runs[0].as_ref().unwrap().observation.memory.as_ref().unwrap();
    let start = reference.map.address(case.module.globals.keys().next().unwrap());
    let (mut actual, offset) = (memory.to_bytes(), (start - crate::GLOBALS_BASE) as usize);
    assert_eq!(memory.first_difference(&actual), Some(start + 4));
    actual[offset + 1..offset + 8].fill(0xff);
    assert_eq!(memory.first_difference(&actual), None);
    actual[offset + 8] = 0;
    assert_eq!(memory.first_difference(&actual), Some(start + 8));
}

#[test]
fn library_names_have_their_real_meaning() {
    for (function, expected) in [
        ("declare i32 @strlen(ptr)", Unsupported::LibraryFunction("strlen".into())),
        ("declare i32 @fabs(i32)", Unsupported::LibraryFunction("fabs".into())),
        ("define void @memset() {\nret void\n}", Unsupported::LibraryName("memset".into())),
        ("declare i17 @odd()", Unsupported::DeclaredSignature("odd".into())),
        ("@huge = global [100000000 x i8] undef", Unsupported::GlobalMemory("huge".into())),
    ] {
        assert_eq!(Reference::new(&case(function), Target::X86_64).err(), Some(expected));
    }
}

fn atomic_case(header: &str, body: &str) -> Case {
    let body = body.replace("; ", "\n");
    case(&format!(
        "; call: @f()\n{header}\n@g = global i32 1\ndefine i32 @f() {{\n{body}\nret i32 %r\n}}"
    ))
}

#[test]
fn the_rival_writes_at_every_moment() {
    let results = |body: &str| {
        let case = atomic_case("; rival: @g+0 = i32 10", body);
        let reference = Reference::new(&case, Target::X86_32).unwrap();
        let runs = &reference.runs[0].as_ref().unwrap().rival_runs;
        runs.iter().map(|run| run.observation.result().unwrap().to_string()).collect::<Vec<_>>()
    };
    let add = "%a = atomicrmw add ptr @g, i32 1 seq_cst";
    assert_eq!(
        results(&format!("{add}; %r = load atomic i32, ptr @g acquire, align 4")),
        ["i32 11", "i32 10", "i32 2"]
    );
    assert!(results(&format!("{add}; %r = load i32, ptr @g")).is_empty());
    assert!(
        results(&format!("{add}; %b = atomicrmw or ptr @g, i8 0 seq_cst; %r = add i32 0, 0"))
            .is_empty()
    );
    assert!(results(&format!("{add}; %b = sub i32 %a, 10; %r = udiv i32 1, %b")).is_empty());
}

#[test]
fn a_weak_exchange_is_compared_only_if_failure_changes_nothing() {
    let exchange = "%p = cmpxchg weak ptr @g, i32 1, i32 2 seq_cst seq_cst; %r = extractvalue { i32, i1 } %p, 0";
    let retry = "%ok = extractvalue { i32, i1 } %p, 1; br i1 %ok, label %end, label %loop; end:";
    let reason = |body: &str| {
        Reference::new(&atomic_case("", body), Target::Aarch64).unwrap().runs[0]
            .as_ref()
            .err()
            .map(|why| why.reason)
    };
    assert_eq!(reason(exchange), Some(Reason::WeakExchange));
    assert_eq!(reason(&format!("br label %loop; loop:; {exchange}; {retry}")), None);
}

#[test]
fn sequentially_consistent_stores_and_fences_need_barriers() {
    let store = |order| format!("store atomic i32 0, ptr @g {order}, align 4");
    for (code, barriers) in [
        (format!("{}; fence acquire", store("release")), 0),
        (format!("{}; fence seq_cst", store("seq_cst")), 2),
        (format!("fence seq_cst; {}; fence seq_cst", store("release")), 2),
        ("fence seq_cst; fence seq_cst".to_owned(), 1),
    ] {
        let case = atomic_case("", &format!("{code}; %r = add i32 0, 0"));
        let reference = Reference::new(&case, Target::X86_64).unwrap();
        assert_eq!(reference.runs[0].as_ref().unwrap().barriers.len(), barriers, "{code}");
    }
}
