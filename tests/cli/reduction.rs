//! Reduction and triage, through `reduce`, `check`, `fuzz` and `gate`.

use crate::support::{Sandbox, field};

/// `@helper` divides bytes, among much that does not matter.
const PADDED: &str = "
; call: @main(i32 3, i8 -100)
; call: @main(i32 0, i8 1)
@table = global [4 x i32] [i32 10, i32 20, i32 30, i32 40]
declare void @report(i32)
define internal i8 @helper(i8 %x, i8 %y) {
  %quotient = sdiv i8 %x, %y
  ret i8 %quotient
}
define i32 @main(i32 %n, i8 %byte) {
entry:
  %none = icmp eq i32 %n, 0
  br i1 %none, label %end, label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %p = getelementptr [4 x i32], ptr @table, i32 0, i32 %i
  %item = load i32, ptr %p
  call void @report(i32 %item)
  %divisor = trunc i32 %item to i8
  %part = call i8 @helper(i8 %byte, i8 %divisor)
  %wide = zext i8 %part to i32
  %total = add i32 %sum, %wide
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  %result = phi i32 [ 0, %entry ], [ %total, %loop ]
  ret i32 %result
}";

/// A wrong `sext` that is observed only through a division of bytes that is itself right.
const SIGN_BEHIND_DIVISION: &str = "
; call: @f(i32 1, i8 3)
define i8 @f(i32 %x, i8 %y) {
  %one = icmp eq i32 %x, 1
  %minus = sext i1 %one to i8
  %quotient = udiv i8 %minus, %y
  ret i8 %quotient
}";

const DIVISION: &str = "narrow-sdiv-extension";
const SIGN: &str = "sext-i1-as-byte";

fn with_padded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("padded.ll", PADDED);
    sandbox
}

#[test]
fn a_case_shrinks_to_its_cause_and_always_the_same_way() {
    let sandbox = with_padded();
    let reduce = || {
        let line = format!("reduce padded.ll -o small.ll --plant {DIVISION} --json");
        assert_eq!(sandbox.run(&line).exits(0).json()["instructions"], 2);
        sandbox.read("small.ll")
    };
    let text = reduce();
    assert_eq!(text, reduce());
    assert!(
        text.contains("sdiv i8") && text.contains("define i8 @f(") && text.contains(") == "),
        "{text}"
    );
    assert_eq!(text.matches("; call:").count(), 1);
    sandbox.run(&format!("check small.ll --plant {DIVISION}")).exits(1);
    sandbox.run("check small.ll").exits(0);
}

#[test]
fn a_reduction_that_is_out_of_time_keeps_a_failing_case() {
    let sandbox = with_padded();
    sandbox.run(&format!("reduce padded.ll -o small.ll --plant {DIVISION} --time 0s")).exits(0);
    sandbox.run(&format!("check small.ll --plant {DIVISION}")).exits(1);
}

#[test]
fn what_a_crash_needs_stays_although_it_is_dead() {
    let sandbox = Sandbox::new();
    let script = r#"grep -q urem "$1" && kill -ABRT $$; "$0" compile "$1" --emit obj -o "$2""#;
    let args = ["sh", "-c", script, env!("CARGO_BIN_EXE_phidiff"), "{input}", "{output}"];
    sandbox.write("phidiff.toml", format!("[command]\nargs = {args:?}\nfeatures = ['pnacl']"));
    sandbox
        .write("dead.ll", SIGN_BEHIND_DIVISION.replace("  ret", "  %dead = urem i32 %x, 7\n  ret"));
    let line = "reduce dead.ll -o small.ll --backend command --target x86-32 --json";
    assert_eq!(sandbox.run(line).exits(0).json()["instructions"], 2);
    assert!(sandbox.read("small.ll").contains("urem"));
}

#[test]
fn a_bug_has_one_id_on_every_seed() {
    let sandbox = Sandbox::new();
    for fault in [DIVISION, "live-loop-one-pass"] {
        let ids = |seed| {
            let line = format!("fuzz --cases 200 --seed {seed} --plant {fault} --json");
            field(&sandbox.run(&line).exits(1).json()["findings"], "id")
        };
        let first = ids(1);
        assert_eq!(first.len(), 1);
        assert_eq!(first, ids(2));
    }
}

#[test]
fn the_suggested_feature_avoids_the_bug() {
    let sandbox = Sandbox::new();
    let line = "fuzz --cases 200 --plant repoint-first-label --json";
    let without = field(&sandbox.run(line).exits(1).json()["findings"], "without");
    sandbox.run(&format!("{line} --without {}", without[0])).exits(0);
}

#[test]
fn a_known_bug_does_not_hide_one_that_shows_through_its_instruction() {
    let sandbox = with_padded();
    sandbox.write("sign.ll", SIGN_BEHIND_DIVISION);
    let line = format!("check padded.ll sign.ll --plant {DIVISION},{SIGN} --json");
    // The division fails in `@main`, and in `@helper` on made-up inputs.
    assert_eq!(field(&sandbox.run(&line).exits(1).json()["findings"], "hits"), ["2", "1"]);
}

#[test]
fn a_case_with_a_known_bug_and_a_new_one_shows_the_new_one() {
    let sandbox = with_padded();
    let plant = format!("--plant {DIVISION},{SIGN} --baseline known --cases 0 --json");
    sandbox.run(&format!("gate padded.ll {plant} --accept")).exits(0);
    let both = "%negative = icmp slt i8 %part, 100\n  %wide = sext i1 %negative to i32\n  store i8 %part, ptr @table";
    sandbox.write("both.ll", PADDED.replace("%wide = zext i8 %part to i32", both));
    let files =
        field(&sandbox.run(&format!("gate both.ll {plant}")).exits(1).json()["findings"], "file");
    assert!(sandbox.read(&files[0]).contains("sext i1"));
}
