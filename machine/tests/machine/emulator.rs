//! Code that unicorn gets wrong is put right, or yields no verdict.

use super::*;

const ONE: &str = "; call: @f()\ndefine i64 @f() { ret i64 1 }";

#[test]
fn unfit_instructions_yield_no_verdict() {
    let x86 = [
        "vpaddd xmm0, xmm1, xmm2",
        "vpaddd ymm0, ymm1, ymm2",
        "vfmadd132ps xmm0, xmm1, xmm2",
        "kmovw eax, k1",
        "blsi eax, ecx",
        "bzhi eax, ecx, edx",
        "bextr eax, ecx, edx",
        "pdep eax, ecx, edx",
        "rorx eax, [rip], 3",
        "shld [rip], eax, 3",
        "phaddd xmm1, xmm1",
        "dpps xmm0, xmm1, 255",
        "pcmpistri xmm0, xmm1, 0",
        "mov eax, 0x80000000; pcmpestri xmm0, xmm1, 0",
        "lock neg dword ptr [rsp - 8]",
        "cmp eax, ecx; cmpxchg8b [rsp - 8]; setc al",
        ".byte 0xf0, 0x0f, 0xab, 0xc8",
        "mov rax, fs:[0x28]",
    ];
    let others = [
        (Aarch64, ".arch armv8-a+sve; ptrue p0.b"),
        (Aarch64, ".inst 0x5ac02000"),
        (Riscv64, ".word 0x20b52533"),
        (Riscv64, ".word 0x0d007057"),
        (Riscv64, ".half 0x9d4d"),
        (Riscv64, ".half 0x8108"),
        (Aarch64, ".inst 0x4ecd1f82"),
        (Aarch64, ".arch armv8-a+lse; ldsmaxalb w0, w1, [sp]"),
        (Aarch64, ".arch armv8-a+lse; stsmin w0, [sp]"),
        (Aarch64, ".inst 0x6ec93ea3"),
    ];
    for (target, program) in x86.map(|program| (X86_64, program)).into_iter().chain(others) {
        let verdict = emulate(target, ONE, &assemble(target, &format!("nop; {program}; ret")));
        assert!(matches!(verdict, Verdict::Unfit(_)), "{program}: {verdict:?}");
    }
}

#[test]
fn data_among_the_instructions_is_not_taken_for_code() {
    let code = assemble(X86_64, "jmp 1f; vzeroall; .byte 0xc5; 1: mov eax, 1; ret");
    assert_eq!(check(X86_64, ONE, &code), Verdict::Agrees);
}

#[test]
fn an_invalid_lock_is_a_fault() {
    let code = assemble(X86_64, "mov eax, 1; .byte 0xf0; mov [rsp - 8], eax; ret");
    difference(check(X86_64, ONE, &code), Aspect::Fault);
}

#[test]
fn upper_halves_survive_as_on_the_processor() {
    let programs = [
        "mov [rsp - 8], eax; lock cmpxchg [rsp - 8], ecx",
        "mov dword ptr [rsp - 8], 7; lock cmpxchg [rsp - 8], ecx; xor rax, rdx",
    ];
    for program in programs {
        let program = format!("mov rax, 0x100000005; mov rdx, rax; {program}; shr rax, 32; ret");
        assert_eq!(check(X86_64, ONE, &assemble(X86_64, &program)), Verdict::Agrees, "{program}");
    }
    // Processors differ on this, so it is not run natively.
    let scan =
        assemble(X86_64, "mov rax, 0x100000005; xor ecx, ecx; bsr eax, ecx; shr rax, 32; ret");
    assert_eq!(emulate(X86_64, ONE, &scan), Verdict::Agrees);
}

#[test]
fn a_wide_cmpxchg_leaks_nothing_into_the_flags() {
    let program =
        "mov ecx, -1; cmp eax, ecx; lock cmpxchg8b [esp - 12]; mov eax, 1; mov edx, 0; ret";
    assert_eq!(check(X86_32, ONE, &assemble(X86_32, program)), Verdict::Agrees);
}
