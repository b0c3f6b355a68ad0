//! What the code may count on from its callers and callees, and what it owes them.

use phidiff_machine::Aspect::*;

use super::hostile::assert_all;
use super::*;

#[test]
fn a_narrow_result_is_extended_no_further_than_llvm_extends_it() {
    let text = "
        ; call: @f()
        declare zeroext i8 @out()
        define i32 @f() {
          %v = call zeroext i8 @out()
          %r = zext i8 %v to i32
          ret i32 %r
        }";
    let aarch64 = "str lr, [sp, #-16]!; bl out; lsr x0, x0, #32; ldr lr, [sp], #16; ret";
    assert_all(
        text,
        &[
            (X86_32, "sub esp, 12; call out; movzx eax, al; add esp, 12; ret", None),
            (X86_32, "jmp out", Some(Result)),
            (X86_64, "jmp out", Some(Result)),
            (Aarch64, "b out", None),
            (Aarch64, aarch64, Some(Result)),
            (Riscv64, "tail out", None),
        ],
    );
    let zero = "; call: @f(ptr @g)\n@g = global i8 0\ndefine i32 @f(ptr %p) { ret i32 0 }";
    assert_all(
        zero,
        &[
            (X86_32, "jmp __atomic_load_1", Some(Result)),
            (X86_64, "jmp __atomic_load_1", Some(Result)),
            (X86_64, "push rax; call __atomic_load_1; movzx eax, al; pop rcx; ret", None),
        ],
    );
}

#[test]
fn a_narrow_argument_on_the_aarch64_stack_has_noise_above_it() {
    let text = format!(
        "; call: @f({0}i8 0)\ndefine i32 @f({1}i8 zeroext %x) {{ ret i32 0 }}",
        "i64 0, ".repeat(8),
        "i64, ".repeat(8)
    );
    assert_all(
        &text,
        &[(Aarch64, "ldrb w0, [sp]; ret", None), (Aarch64, "ldr w0, [sp]; ret", Some(Result))],
    );
}

#[test]
fn memcpy_takes_no_overlap_but_a_copy_onto_itself() {
    for target in TARGETS {
        for (to, from, is_allowed) in [(1, 0, false), (0, 7, false), (8, 0, true), (3, 3, true)] {
            let text = format!(
                "; call: @f(ptr getelementptr (i8, ptr @g, i32 {to}), \
                            ptr getelementptr (i8, ptr @g, i32 {from}), i64 8)
                @g = global [16 x i8] c\"0123456789abcdef\"
                define void @f(ptr %to, ptr %from, i64 %n) {{
                  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
                  ret void
                }}
                declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)"
            );
            assert_agrees(target, SECTIONS, &text);
            let verdict = check_altered(target, &text, "memmove", "memcpy");
            if is_allowed {
                assert_eq!(verdict, Verdict::Agrees);
            } else {
                difference(verdict, Overlap);
            }
        }
    }
}
