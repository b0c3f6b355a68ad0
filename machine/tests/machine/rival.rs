//! Another thread's write exposes what a single thread cannot.

use super::*;

const ADD: &str = "
    ; call: @f()
    ; rival: RIVAL
    @g = global i32 1
    define void @f() {
      atomicrmw add ptr @g, i32 2 monotonic
      ret void
    }";

fn with_rival(text: &str, ty: &str, value: &str) -> String {
    text.replace("RIVAL", &format!("@g + 0 = {ty} {value}"))
}

#[test]
fn a_write_between_the_halves_of_an_unlocked_instruction_is_lost() {
    let text = with_rival(ADD, "i32", "40");
    for (target, cell) in [(X86_32, "dword ptr [g]"), (X86_64, "dword ptr [rip + g]")] {
        let locked = assemble(target, &format!("lock add {cell}, 2; ret"));
        assert_eq!(check(target, &text, &locked), Verdict::Agrees);
        let unlocked = assemble(target, &format!("add {cell}, 2; ret"));
        let found = difference(check(target, &text, &unlocked), Aspect::Atomicity);
        assert!(
            found.place.contains("writes 40 at byte 0 of @g just before access 2 of 2"),
            "{found}"
        );
    }
}

#[test]
fn the_retry_path_of_a_loop_is_taken() {
    let text = with_rival(ADD, "i32", "40");
    let program =
        |step| format!("mov eax, [g]; mov ecx, 2; 1: {step}; lock cmpxchg [g], ecx; jne 1b; ret");
    assert_eq!(
        check(X86_32, &text, &assemble(X86_32, &program("lea ecx, [eax + 2]"))),
        Verdict::Agrees
    );
    difference(
        check(X86_32, &text, &assemble(X86_32, &program("add ecx, eax"))),
        Aspect::Atomicity,
    );
}

#[test]
fn a_load_in_two_halves_is_torn() {
    let text = "
        ; call: @f()
        ; rival: RIVAL
        @g = global i64 0, align 8
        define i64 @f() {
          %v = load atomic i64, ptr @g monotonic, align 8
          ret i64 %v
        }";
    let text = with_rival(text, "i64", "-1");
    assert_agrees(X86_32, "", &text);
    let halves = assemble(X86_32, "mov eax, [g]; mov edx, [g + 4]; ret");
    difference(check(X86_32, &text, &halves), Aspect::Atomicity);
}

#[test]
fn legal_code_matches_some_order_even_where_the_order_changes_its_calls() {
    let text = "
        ; call: @f()
        ; rival: RIVAL
        @g = global TY 1, align 16
        declare void @out(i8)
        define i8 @f() {
          %a = atomicrmw nand ptr @g, TY 7 seq_cst
          %pair = cmpxchg ptr @g, TY -2, TY 5 seq_cst seq_cst
          %swapped = extractvalue { TY, i1 } %pair, 1
          br i1 %swapped, label %end, label %lost
        lost:
          call void @out(i8 1)
          br label %end
        end:
          %b = atomicrmw umax ptr @g, TY 9 monotonic
          %sum = add TY %a, %b
          %low = trunc TY %sum to i8
          ret i8 %low
        }";
    for ty in ["i16", "i64", "i128"] {
        let text = with_rival(text, "TY", "40").replace("TY", ty);
        for target in TARGETS {
            assert_agrees(target, if target == X86_64 { "-mattr=+cx16" } else { "" }, &text);
        }
    }
}
