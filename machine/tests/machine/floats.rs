//! Floating-point control registers, riscv's NaN boxing, and the x87's excess precision.

use phidiff_machine::Aspect::*;

use super::hostile::assert_all;
use super::*;

/// Calls `callee` between two pieces of code.
fn around(target: Target, before: &str, callee: &str, after: &str) -> String {
    let (enter, call, leave) = match target {
        X86_32 => ("sub esp, 12", "call", "add esp, 12"),
        X86_64 => ("push rax", "call", "pop rcx"),
        Aarch64 => ("str lr, [sp, #-16]!", "bl", "ldr lr, [sp], #16"),
        _ => ("add sp, sp, -16; sd ra, (sp)", "call", "ld ra, (sp); add sp, sp, 16"),
    };
    format!("{enter}; {before}; {call} {callee}; {after}; {leave}; ret")
}

#[test]
fn control_registers_have_their_defaults_at_calls_and_at_the_return() {
    let plain = "; call: @f()\ndefine void @f() { ret void }";
    let calls =
        "; call: @f()\ndeclare void @out()\ndefine void @f() { call void @out()\nret void }";
    let changes = [
        (X86_32, "push 0xf7f; fldcw [esp]; pop eax", "push 0x37f; fldcw [esp]; pop eax"),
        (X86_64, "push 0x7f80; ldmxcsr [rsp]; pop rax", "push 0x1f80; ldmxcsr [rsp]; pop rax"),
        (Aarch64, "mov x9, #0xc00000; msr fpcr, x9", "msr fpcr, xzr"),
        (Aarch64, "mov x9, #0x1000000; msr fpcr, x9", "msr fpcr, xzr"),
        (Riscv64, "fsrmi 1", "fsrmi 0"),
    ];
    let changed = Some(PreservedRegister);
    for (target, change, restore) in changes {
        assert_all(calls, &[(target, &around(target, change, "out", restore), changed)]);
        assert_all(
            plain,
            &[
                (target, &format!("{change}; ret"), changed),
                (target, &format!("{change}; {restore}; ret"), None),
                (target, &around(target, change, "__sync_synchronize", restore), changed),
                (target, &around(target, "", "__sync_synchronize", restore), None),
            ],
        );
    }
    // The exception flags are anybody's to set.
    assert_all(plain, &[(Riscv64, "fsflagsi 31; ret", None)]);
}

#[test]
fn a_riscv_float_is_boxed_as_on_the_processor() {
    let text = "; call: @f(i32 0x40000000)\ndefine float @f(i32 signext %x) { ret float 2.0 }";
    let programs = [
        ("fmv.w.x fa0, a0", None),
        ("fmv.d.x fa0, a0", Some(Extension)),
        ("li a0, 2; fcvt.s.w ft0, a0; fmv.x.d a0, ft0; fmv.d.x fa0, a0", None),
        ("fmv.w.x ft0, a0; fadd.s ft1, ft0, ft0; fsqrt.s fa0, ft1", None),
        ("fmv.w.x ft0, a0; fcvt.d.s ft0, ft0; fcvt.s.d fa0, ft0", None),
        ("fmv.d.x ft0, a0; fmv.s fa0, ft0", Some(Result)),
        ("fmv.d.x ft0, a0; fcvt.d.s ft0, ft0; fcvt.s.d fa0, ft0", Some(Result)),
        ("fmv.d.x ft0, a0; fmv.w.x ft1, zero; fmadd.s fa0, ft1, ft1, ft0", Some(Result)),
        ("fmv.d.x ft0, a0; fcvt.w.s a0, ft0; fcvt.s.w fa0, a0", Some(Result)),
        // Reading an unboxed operand does not change it, and a move takes its bits.
        ("fmv.d.x ft0, a0; fadd.s ft1, ft0, ft0; fmv.x.w a0, ft0; fmv.w.x fa0, a0", None),
        ("fmv.w.x fa0, a0; tail floorf", None),
        ("fmv.d.x fa0, a0; tail floorf", Some(Result)),
    ];
    for (program, expected) in programs {
        assert_all(text, &[(Riscv64, &format!("{program}; ret"), expected)]);
    }
    let passes = "
        ; call: @f(i32 0x40000000)
        declare void @out(float)
        define void @f(i32 signext %x) {
          call void @out(float 2.0)
          ret void
        }";
    assert_all(
        passes,
        &[
            (Riscv64, "fmv.w.x fa0, a0; tail out", None),
            (Riscv64, "fmv.d.x fa0, a0; tail out", Some(Extension)),
        ],
    );
}

#[test]
fn a_result_in_st0_must_be_rounded_to_its_type() {
    for (ty, size, number) in [("float", "dword", 1i64 << 24), ("double", "qword", 1 << 53)] {
        let text = format!(
            "; call: @f(i64 {})\ndefine {ty} @f(i64 %x) {{ %r = sitofp i64 %x to {ty}\nret {ty} %r }}",
            number + 1
        );
        let load = "fild qword ptr [esp + 4]";
        let rounded = format!("{load}; fstp {size} ptr [esp + 4]; fld {size} ptr [esp + 4]; ret");
        assert_all(
            &text,
            &[(X86_32, &rounded, None), (X86_32, &format!("{load}; ret"), Some(X87Rounding))],
        );
    }
    for number in ["0x4ff0000000000000", "0x2ff0000000000000"] {
        let text = format!(
            "; call: @f(double {number})
            define float @f(double %x) {{ %r = fptrunc double %x to float\nret float %r }}"
        );
        assert_all(&text, &[(X86_32, "fld qword ptr [esp + 4]; ret", Some(X87Rounding))]);
    }
}
