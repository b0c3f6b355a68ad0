//! What a convention leaves open holds noise, and what it promises is checked.

use phidiff_machine::Aspect::*;

use super::*;

const NOTHING: &str = "; call: @f()\ndefine void @f() { ret void }";
const ZERO: &str = "; call: @f(i8 0)\ndefine i32 @f(i8 %n) { ret i32 0 }";
const CALLS: &str = "
    ; call: @f()
    declare float @out()
    define i32 @f() {
      call float @out()
      ret i32 0
    }";

#[track_caller]
pub fn assert_all(text: &str, programs: &[(Target, &str, Option<Aspect>)]) {
    for (target, program, expected) in programs {
        let found = match check(*target, text, &assemble(*target, program)) {
            Verdict::Agrees => None,
            Verdict::Differs(difference) => Some(difference.aspect),
            other => panic!("{program}: {other:?}"),
        };
        assert_eq!(found, *expected, "{target}: {program}");
    }
}

#[test]
fn every_open_bit_is_noise() {
    let wrong = Some(Result);
    assert_all(
        ZERO,
        &[
            (X86_32, "movzx eax, byte ptr [esp + 4]; ret", None),
            (X86_32, "mov eax, [esp + 4]; and eax, 0x100; ret", wrong),
            (X86_32, "mov eax, [esp - 64]; and eax, 1; ret", wrong),
            (X86_32, "mov eax, [esp - 100000]; and eax, 1; ret", wrong),
            (X86_32, "setc al; movzx eax, al; ret", wrong),
            (X86_32, "movd eax, xmm5; and eax, 1; ret", wrong),
            (X86_64, "mov eax, edi; and eax, 0x10000; ret", wrong),
            (X86_64, "mov eax, r11d; and eax, 1; ret", wrong),
            (Aarch64, "and w0, w0, #0x100; ret", wrong),
            (Aarch64, "cset w0, vs; ret", wrong),
            (Riscv64, "andi a0, a0, 0x100; ret", wrong),
            (Riscv64, "fmv.x.d a0, ft3; andi a0, a0, 1; ret", wrong),
        ],
    );
}

#[test]
fn promises_at_the_return_are_checked() {
    assert_all(
        NOTHING,
        &[
            (X86_32, "or ebx, 1; ret", Some(PreservedRegister)),
            (X86_32, "ret 4", Some(StackPointer)),
            (X86_32, "mov ecx, [esp]; xor esp, esp; jmp ecx", Some(StackPointer)),
            (X86_32, "mov byte ptr [esp + 4], 0; ret", Some(CallerStack)),
            (X86_32, "fld1; ret", Some(X87Stack)),
            (X86_32, "fstp st(0); ret", Some(X87Stack)),
            (X86_32, "std; ret", Some(PreservedRegister)),
            (X86_32, "push 0xf7f; fldcw [esp]; pop eax; ret", Some(PreservedRegister)),
            (X86_32, "lock or dword ptr [esp], 0; ret", None),
            (X86_64, "mov r15d, r15d; ret", Some(PreservedRegister)),
            (X86_64, "mov [rsp - 128], rax; xor esi, esi; pxor xmm15, xmm15; ret", None),
            (Aarch64, "mov x29, #0; ret", Some(PreservedRegister)),
            (Aarch64, "fmov s8, s8; ret", Some(PreservedRegister)),
            (Aarch64, "mov v8.d[1], xzr; ret", None),
            (Aarch64, "str xzr, [sp]; ret", Some(CallerStack)),
            (Riscv64, "li s11, 0; ret", Some(PreservedRegister)),
            (Riscv64, "fmv.d.x fs1, zero; ret", Some(PreservedRegister)),
            (Riscv64, "addi sp, sp, -16; ret", Some(StackPointer)),
        ],
    );
    assert_all(ZERO, &[(X86_32, "xor eax, eax; mov [esp + 4], eax; ret", None)]);
}

#[test]
fn an_outside_call_is_checked_and_spoils_what_it_may() {
    let call =
        |before, after| format!("sub esp, 12; {before}; call out; {after}; add esp, 12; ret");
    assert_all(
        CALLS,
        &[
            (X86_32, &call("", "fstp st(0); xor eax, eax"), None),
            (X86_32, &call("", "xor eax, eax"), Some(X87Stack)),
            (X86_32, &call("fld1", "fstp st(0); fstp st(0); xor eax, eax"), Some(X87Stack)),
            (X86_32, &call("xor ecx, ecx", "fstp st(0); mov eax, ecx"), Some(Result)),
            (
                X86_32,
                &call("and dword ptr [esp - 16], 0", "fstp st(0); mov eax, [esp - 16]"),
                Some(Result),
            ),
            (X86_32, "call out; fstp st(0); xor eax, eax; ret", Some(StackPointer)),
            (X86_64, "call out; xor eax, eax; ret", Some(StackPointer)),
            (
                Aarch64,
                "str lr, [sp, #-16]!; mov w9, #0; bl out; mov w0, w9; ldr lr, [sp], #16; ret",
                Some(Result),
            ),
            (
                Riscv64,
                "addi sp, sp, -8; sd ra, (sp); call out; ld ra, (sp); addi sp, sp, 8; ret",
                Some(StackPointer),
            ),
        ],
    );
}

#[test]
fn a_promised_extension_is_checked() {
    let text = "; call: @f()\ndefine signext i8 @f() { ret i8 -1 }";
    assert_all(
        text,
        &[
            (X86_64, "mov al, 255; ret", None),
            (Aarch64, "mov w0, #255; ret", Some(Extension)),
            (Aarch64, "mov w0, #-1; ret", None),
            (Riscv64, "li a0, 0xffffffff; ret", Some(Extension)),
        ],
    );
}

#[test]
fn a_misaligned_sse_operand_faults() {
    let fault = Some(Fault);
    assert_all(
        NOTHING,
        &[
            (X86_32, "movaps xmm0, [esp + 4]; ret", None),
            (X86_32, "movups xmm0, [esp]; ret", None),
            (X86_32, "movaps xmm0, [esp]; ret", fault),
            (X86_32, "paddd xmm0, [esp + 4]; paddd xmm0, [esp + 8]; ret", fault),
            (X86_32, "lea eax, [esp + 4]; pxor xmm0, [eax]; inc eax; pxor xmm0, [eax]; ret", fault),
            (
                X86_32,
                "mov eax, esp; jmp 1f; lea eax, [esp + 4]; pxor xmm0, [eax]; 1: pxor xmm0, [eax]; ret",
                fault,
            ),
            (X86_64, "push rax; movdqa [rsp - 16], xmm0; pop rax; ret", None),
            (
                X86_64,
                "addps xmm0, [rip + c]; ret; .rodata; .balign 16; .long 0; c: .zero 16",
                fault,
            ),
        ],
    );
}

#[test]
fn a_sequentially_consistent_store_or_fence_needs_its_barrier() {
    let text = "
        ; call: @f()
        @g = global i32 0
        define void @f() {
          store atomic i32 1, ptr @g seq_cst, align 4
          store i32 2, ptr @g
          fence seq_cst
          ret void
        }";
    for target in [X86_32, X86_64] {
        assert_agrees(target, "", text);
        for (from, to) in [("@g seq_cst", "@g release"), ("fence seq_cst", "fence acquire")] {
            let code = compile(target, "", &text.replace(from, to));
            assert_eq!(difference(emulate(target, text, &code), Barrier).actual, "1");
        }
    }
}
