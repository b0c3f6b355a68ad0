//! Code that unicorn cannot run is refused by the name of its extension.

use super::*;

/// Each row is an extension's name, and instructions of it between bars.
fn assert_named(target: Target, preamble: &str, rows: &[(&str, &str)]) {
    let text = "; call: @f()\ndefine void @f() { ret void }";
    for (name, instructions) in rows {
        for instruction in instructions.split('|') {
            let code = assemble(target, &format!("{preamble}; nop; {instruction}; ret"));
            let expected = Verdict::Unfit((*name).to_owned());
            assert_eq!(emulate(target, text, &code), expected, "{instruction}");
        }
    }
}

#[test]
fn on_x86() {
    let rows = [
        ("AVX or AVX2", "vmovd eax, xmm0 | vpaddd ymm0, ymm1, ymm2"),
        ("FMA", "vfmadd132ps xmm0, xmm1, xmm2"),
        ("AVX-512", "kmovw eax, k1 | vpabsq xmm0, xmm1"),
        ("AVX-512 VBMI", "vpermb zmm0, zmm1, zmm2"),
        ("BMI2's `bzhi`", "bzhi eax, ecx, edx"),
        ("thread-local storage", "mov rax, fs:[0x28]"),
    ];
    assert_named(X86_64, "", &rows);
}

#[test]
fn on_aarch64() {
    let rows = [
        ("SVE or SVE2", "ptrue p0.b | rdvl x0, 1 | xar z0.s, z0.s, z1.s, 3"),
        ("SME", "smstart | zero {za}"),
        ("CSSC", "abs w0, w1 | ctz x0, x1 | umin w0, w1, w2 | smax x0, x1, 3"),
        ("MOPS", "cpyfp [x0]!, [x1]!, x2! | setp [x0]!, x1!, x2"),
        ("LSE128", "swpp x0, x1, [sp]"),
        ("RCPC3", "ldiapp x0, x1, [sp] | ldapur d0, [sp, 8]"),
        ("I8MM", "usdot v0.4s, v1.16b, v2.16b | ummla v0.4s, v1.16b, v2.16b"),
        ("BF16", "bfcvt h0, s1 | bfdot v0.4s, v1.8h, v2.8h"),
    ];
    assert_named(Aarch64, ".arch armv9.4-a+sve2+sme+cssc+mops+lse128+rcpc3", &rows);
}

#[test]
fn on_riscv() {
    let rows = [
        ("V", "vsetivli zero, 4, e32, m1, ta, ma | csrr a0, vlenb | vl1re8.v v8, (sp)"),
        ("Zba", "sh2add a0, a1, a2 | add.uw a0, a1, a2 | slli.uw a0, a1, 40"),
        ("Zbb", "andn a0, a1, a2 | minu a0, a1, a2 | clzw a0, a1 | rori a0, a1, 40"),
        ("Zbb", "rev8 a0, a1 | zext.h a0, a1 | sext.b a0, a1 | rol a0, a1, a2"),
        ("Zbs", "bseti a0, a1, 40 | bext a0, a1, a2 | binv a0, a1, a2"),
        ("Zicond", "czero.eqz a0, a1, a2"),
        ("Zacas", "amocas.w a0, a1, (sp)"),
        ("Zabha", "amoadd.b a0, a1, (sp)"),
        ("Zfh", "flh fa0, 0(sp) | fcvt.s.h fa0, fa1"),
        ("Zfa", "fli.s fa0, 1.0 | fminm.d fa0, fa1, fa2"),
        ("Zcb", "c.not a0"),
    ];
    let preamble = ".option arch, +v, +zba, +zbb, +zbs, +zicond, +zacas, +zabha, +zfh, +zfa, +zcb";
    assert_named(Riscv64, preamble, &rows);
}

#[test]
fn a_word_that_no_extension_defines_is_wrong_code() {
    let text = "; call: @f()\ndefine void @f() { ret void }";
    let words =
        [(Aarch64, u32::MAX), (Aarch64, 0x0601_2345), (Aarch64, 0x4001_0000), (Riscv64, u32::MAX)];
    for (target, word) in words {
        let code = assemble(target, &format!("nop; .word {word}; ret"));
        let found = difference(emulate(target, text, &code), Aspect::Fault);
        assert!(found.actual.contains("an illegal instruction"), "{found}");
    }
}
