//! Memory as it stands at each call to a declared function.

use phidiff_machine::Aspect::*;

use super::*;

/// `body` runs with `%a` a stack object of two words.
fn program(globals: &str, body: &str) -> String {
    format!(
        "; call: @f()
        {globals}
        declare void @out(ptr)
        define void @f() {{
          %a = alloca [2 x i32], align 8
          %b = getelementptr i32, ptr %a, i32 1
          {}
          ret void
        }}",
        body.replace("; ", "\n")
    )
}

/// What each target makes of code that has `altered` in the place of `body`.
fn verdicts(globals: &str, body: &str, altered: &str) -> [Verdict; 4] {
    let text = program(globals, body);
    TARGETS.map(|target| {
        assert_agrees(target, SECTIONS, &text);
        check(target, &text, &compile(target, SECTIONS, &program(globals, altered)))
    })
}

#[test]
fn a_store_to_an_external_global_stays_on_its_side_of_a_call() {
    let body = "store i32 1, ptr @g; call void @out(ptr null); store i32 2, ptr @g";
    let dropped = "call void @out(ptr null); store i32 2, ptr @g";
    for verdict in verdicts("@g = global i32 0", body, dropped) {
        let found = difference(verdict, MemoryAtCall).to_string();
        assert_eq!(found, "byte 0 of @g at outside call 1, to @out: expected 0x01, got 0x00");
    }
    let hoisted = "store i32 2, ptr @g; call void @out(ptr null)";
    for verdict in verdicts("@g = global i32 0", dropped, hoisted) {
        difference(verdict, MemoryAtCall);
    }
}

#[test]
fn a_wrong_value_that_lasts_is_reported_at_the_return() {
    let body = "store i32 1, ptr @g; call void @out(ptr null)";
    for verdict in verdicts("@g = global i32 0", body, &body.replace("i32 1", "i32 3")) {
        difference(verdict, Memory);
    }
}

#[test]
fn an_internal_global_is_visible_once_its_address_has_escaped() {
    let hidden = "@g = internal global i32 0\n@p = global ptr null";
    let named = "@g = internal global i32 0\n@p = constant ptr @g";
    let cases = [
        (hidden, "STORE; call void @out(ptr null)", false),
        (
            hidden,
            "store ptr @g, ptr @p; store ptr null, ptr @p; STORE; call void @out(ptr @p)",
            false,
        ),
        (hidden, "STORE; call void @out(ptr null); call void @out(ptr @g)", true),
        (hidden, "call void @out(ptr @g); STORE; call void @out(ptr null)", true),
        (hidden, "STORE; store ptr @g, ptr @p; call void @out(ptr null)", true),
        (hidden, "STORE; store ptr @g, ptr %a; call void @out(ptr %a)", true),
        (named, "STORE; call void @out(ptr null)", true),
    ];
    for (globals, body, is_visible) in cases {
        let with = |store| format!("{}; store i32 2, ptr @g", body.replace("STORE", store));
        for verdict in verdicts(globals, &with("store i32 1, ptr @g"), &with("")) {
            if is_visible {
                difference(verdict, MemoryAtCall);
            } else {
                assert_eq!(verdict, Verdict::Agrees, "{body}");
            }
        }
    }
}

#[test]
fn a_stack_object_is_visible_through_an_argument() {
    let body = "store i32 256, ptr %a; call void @out(ptr %b)";
    for verdict in verdicts("", body, &body.replace("256", "512")) {
        let place = difference(verdict, MemoryAtCall).place;
        assert_eq!(place, "the byte at offset -3 from argument 1 at outside call 1, to @out");
    }
    for verdict in verdicts("", body, "call void @out(ptr null)") {
        assert_eq!(difference(verdict, MemoryAtCall).actual, "no memory there");
    }
    // `tail` promises that the callee leaves the caller's stack alone.
    let call = "tail call void @out(ptr %a)";
    for verdict in verdicts("", &format!("store i32 1, ptr %a; {call}"), call) {
        assert_eq!(verdict, Verdict::Agrees);
    }
}

#[test]
fn a_stack_object_is_visible_once_its_address_has_escaped() {
    let cases = [
        ("store ptr %b, ptr @p; STORE; call void @out(ptr null); store ptr null, ptr @p", true),
        ("%s = alloca ptr; store ptr %b, ptr %s; STORE; call void @out(ptr %s)", true),
        ("call void @out(ptr %b); STORE; call void @out(ptr null)", true),
        ("STORE; call void @out(ptr null)", false),
        ("call void @out(ptr %b); STORE; tail call void @out(ptr null)", false),
    ];
    for (body, is_visible) in cases {
        let with = |store| body.replace("STORE", store);
        for verdict in verdicts("@p = global ptr null", &with("store i32 1, ptr %a"), &with("")) {
            if is_visible {
                difference(verdict, MemoryAtCall);
            } else {
                assert_eq!(verdict, Verdict::Agrees, "{body}");
            }
        }
    }
}

#[test]
fn an_address_that_escapes_again_must_be_the_same() {
    let body = "%s = alloca i64; call void @out(ptr %a); call void @out(ptr %a)";
    let altered = "%s = alloca i64; call void @out(ptr %a); call void @out(ptr %s)";
    for verdict in verdicts("", body, altered) {
        difference(verdict, MemoryAtCall);
    }
}

#[test]
fn bytes_far_into_a_stack_object_are_compared() {
    let body = "%s = alloca [50000 x i32]; %t = getelementptr i32, ptr %s, i32 40000
        store i32 1, ptr %t; call void @out(ptr %s)";
    for verdict in verdicts("", body, &body.replace("store i32 1", "store i32 2")) {
        assert!(difference(verdict, MemoryAtCall).place.contains("offset 160000 from argument 1"));
    }
}

#[test]
fn a_stack_object_that_escapes_has_its_alignment() {
    for align in [32, 256] {
        let body = "%s = alloca i32, align ALIGN; call void @out(ptr %s)";
        let with = |align: u32| body.replace("ALIGN", &align.to_string());
        for verdict in verdicts("", &with(align), &with(16)) {
            assert_eq!(difference(verdict, StackPointer).expected, format!("{align} bytes"));
        }
    }
}
