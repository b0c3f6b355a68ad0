//! Live data below the stack pointer, and the stack pointer's alignment.

use phidiff_machine::Aspect::*;

use super::hostile::assert_all;
use super::*;

const FIVE: &str = "; call: @f()\ndefine i32 @f() { ret i32 5 }";

#[test]
fn a_signal_destroys_what_lies_below_the_stack_pointer() {
    let lost = Some(BelowStack);
    assert_all(
        FIVE,
        &[
            (X86_32, "push 5; mov eax, [esp]; add esp, 4; ret", None),
            (X86_32, "push 5; add esp, 4; mov eax, [esp - 4]; ret", lost),
            (X86_32, "mov dword ptr [esp - 4], 5; sub esp, 4; pop eax; ret", lost),
            (X86_32, "push 5; mov ecx, esp; pop edx; mov eax, [ecx]; ret", lost),
            (X86_32, "test [esp - 4096], eax; mov eax, 5; ret", None),
            (X86_64, "mov dword ptr [rsp - 128], 5; mov eax, [rsp - 128]; ret", None),
            (X86_64, "mov dword ptr [rsp - 129], 5; mov eax, [rsp - 129]; ret", lost),
            (
                X86_64,
                "sub rsp, 100000; push 5; mov rcx, rsp; add rsp, 100008; mov eax, [rcx]; ret",
                lost,
            ),
            (Aarch64, "mov w1, #5; str w1, [sp, #-16]!; ldr w0, [sp], #16; ret", None),
            (Aarch64, "mov w1, #5; stur w1, [sp, #-4]; ldur w0, [sp, #-4]; ret", lost),
            (
                Aarch64,
                "mov w1, #5; str w1, [sp, #-16]!; mov x2, sp; add sp, sp, #16; ldr w0, [x2]; ret",
                lost,
            ),
            (
                Riscv64,
                "li a1, 5; add sp, sp, -16; sw a1, (sp); lw a0, (sp); add sp, sp, 16; ret",
                None,
            ),
            (
                Riscv64,
                "li a1, 5; add sp, sp, -16; sw a1, (sp); add sp, sp, 16; lw a0, -16(sp); ret",
                lost,
            ),
        ],
    );
}

#[test]
fn signals_go_on_after_a_call() {
    let text = "; call: @f()\ndeclare void @out()\ndefine i32 @f() { call void @out()\nret i32 5 }";
    let program = "push 5; push 0; push 0; call out; add esp, 12; mov eax, [esp - 4]; ret";
    assert_all(text, &[(X86_32, program, Some(BelowStack))]);
}

#[test]
fn noredzone_takes_the_red_zone_away() {
    let program = "mov dword ptr [rsp - 8], 5; mov eax, [rsp - 8]; ret";
    assert_all(&FIVE.replace("() {", "() noredzone {"), &[(X86_64, program, Some(BelowStack))]);
}

#[test]
fn noredzone_holds_for_its_own_function_alone() {
    let text = "; call: @f()
        define i32 @f() ON_F { %r = call i32 @g()\nret i32 %r }
        define i32 @g() ON_G { ret i32 5 }";
    let program = "jmp g; g: mov dword ptr [rsp - 8], 5; mov eax, [rsp - 8]; ret";
    for (on_f, on_g, aspect) in [("noredzone", "", None), ("", "noredzone", Some(BelowStack))] {
        assert_all(&text.replace("ON_F", on_f).replace("ON_G", on_g), &[(X86_64, program, aspect)]);
    }
}

#[test]
fn long_code_gets_signals_without_noise_and_short_code_with_any() {
    let short = "push 5; pop ecx; mov eax, [esp - 4]; ret";
    assert_all(&format!("; noise: 7\n{FIVE}"), &[(X86_32, short, Some(BelowStack))]);
    let long = format!(".fill 1000, 1, 0x90; {short}");
    assert_all(FIVE, &[(X86_32, &long, Some(BelowStack))]);
}

#[test]
fn a_library_call_needs_an_aligned_stack() {
    let text = "; call: @f(double 1.0)\ndefine void @f(double %x) { ret void }";
    let aarch64 = |size| {
        format!(
            "str lr, [sp, #-16]!; sub sp, sp, #{size}; bl floor; add sp, sp, #{size}; ldr lr, [sp], #16; ret"
        )
    };
    let riscv = |size| {
        format!(
            "add sp, sp, -{size}; sd ra, (sp); call floor; ld ra, (sp); add sp, sp, {size}; ret"
        )
    };
    assert_all(
        text,
        &[
            (X86_32, "sub esp, 12; call floor; fstp st(0); add esp, 12; ret", None),
            (X86_32, "sub esp, 8; call floor; fstp st(0); add esp, 8; ret", Some(StackPointer)),
            (X86_64, "jmp floor", None),
            (X86_64, "call floor; ret", Some(StackPointer)),
            (X86_64, "call __rust_probestack; ret", None),
            (Aarch64, &aarch64(16), None),
            (Aarch64, &aarch64(8), Some(StackPointer)),
            (Riscv64, &riscv(16), None),
            (Riscv64, &riscv(8), Some(StackPointer)),
        ],
    );
}

#[test]
fn aarch64_faults_at_an_access_through_a_misaligned_stack_pointer() {
    let programs = [
        ("sub sp, sp, #8; str x1, [sp]", true),
        ("sub sp, sp, #8; nop; sub sp, sp, #16; b 1f; 1: ldr q0, [sp]", true),
        ("str x1, [sp, #-8]!; ldr x1, [sp], #8", true),
        ("stp w1, w2, [sp, #-8]!; ldp w1, w2, [sp]", true),
        ("stp d1, d2, [sp, #-24]!; ldrb w1, [sp]", true),
        ("sub x1, x9, #4; mov sp, x1; ldr w1, [sp]", true),
        ("mov x1, #4; sub sp, sp, x1; ld1 {v0.16b}, [sp]", true),
        ("sub sp, sp, #32; orr sp, x9, #4; ldr w1, [sp]", true),
        ("sub sp, sp, #32; st1 {v0.8b}, [sp], #8; ldr w1, [sp]", true),
        ("str x1, [sp, #-8]!; sub sp, sp, #8; str x1, [sp]", false),
        ("sub sp, sp, #8; mov x1, sp; str x1, [x1]; prfm pldl1keep, [sp]", false),
        ("sub sp, sp, #8; b 1f; str x1, [sp]; 1:", false),
    ];
    for (program, faults) in programs {
        let program = format!("mov x9, sp; {program}; mov sp, x9; mov w0, #5; ret");
        assert_all(FIVE, &[(Aarch64, &program, faults.then_some(StackPointer))]);
    }
}
