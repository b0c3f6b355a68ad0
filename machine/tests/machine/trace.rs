//! Barriers and the rival, in code that only the processor runs.

use super::*;

/// unicorn is not trusted with this instruction.
const NATIVE_ONLY: &str = "lock neg dword ptr [rsp - 8]; call out";

fn natively(text: &str, program: &str) -> Verdict {
    check_on(ExecKind::Native, X86_64, text, &assemble(X86_64, program)).unwrap()
}

#[test]
fn auto_counts_barriers_in_code_that_goes_to_the_processor() {
    let text = "; call: @f()\ndeclare void @out()
        define void @f() { call void @out()\nfence seq_cst\nret void }";
    let auto = |fence| {
        let code = assemble(X86_64, &format!("push rax; {NATIVE_ONLY}; {fence}; pop rax; ret"));
        check_on(ExecKind::Auto, X86_64, text, &code).unwrap()
    };
    assert_eq!(auto("mfence"), Verdict::Agrees);
    difference(auto("nop"), Aspect::Barrier);
}

#[test]
fn an_unlocked_update_loses_the_rivals_write_however_it_is_addressed() {
    let text = "; call: @f()\n; rival: @g = i32 40\n@g = global i32 1
        define void @f() { atomicrmw add ptr @g, i32 2 monotonic\nret void }";
    let updates = [
        "LOCK add dword ptr [rip + g], 2",
        "lea r9, [rip + g - 12]; mov ecx, 3; mov eax, 2; LOCK xadd [r9 + 4 * rcx], eax",
        "mov eax, [rip + g]; 1: lea ecx, [rax + 2]; LOCK cmpxchg [rip + g], ecx; jne 1b",
    ];
    for update in updates {
        let verdict = |lock| natively(text, &format!("{}; ret", update.replace("LOCK", lock)));
        assert_eq!(verdict("lock"), Verdict::Agrees, "{update}");
        difference(verdict(""), Aspect::Atomicity);
    }
}

#[test]
fn a_call_that_is_too_long_to_step_through_has_no_verdict() {
    let text = "; call: @f()\ndefine void @f() { fence seq_cst\nret void }";
    let program = "mov ecx, 200000; 1: dec ecx; jnz 1b; ret";
    let verdict = natively(text, program);
    assert!(matches!(&verdict, Verdict::Withheld(why) if why.contains("barriers")), "{verdict:?}");
    assert_eq!(natively(&format!("; noise: 3\n{text}"), program), Verdict::Agrees);
}
