//! Code may count on the alignment that its globals are promised, and on no more.

use phidiff_machine::Aspect::*;

use super::*;

/// Returns bit 2 of the global's address, which is 0 at the address that the case gives it.
const LOW_BIT: &str = "
    ; call: @f() == 0
    @g = GLOBAL, align 4
    define i32 @f() {
      %a = ptrtoint ptr @g to i32
      %r = and i32 %a, 4
      ret i32 %r
    }";

/// Code that takes the bit to be 0, in an object whose sections ask for `align`.
fn folded(target: Target, text: &str, align: u64) -> Code {
    let mut code = compile(target, SECTIONS, &text.replace("%a, 4", "%a, 0"));
    code.sections.iter_mut().for_each(|section| section.align = align);
    code
}

#[test]
fn a_declared_global_has_only_its_stated_alignment() {
    let text = LOW_BIT.replace("GLOBAL", "external global [16 x i8]");
    for target in TARGETS {
        assert_agrees(target, SECTIONS, &text);
        difference(check(target, &text, &folded(target, &text, 8)), GlobalAlignment);
    }
}

#[test]
fn a_defined_global_has_the_alignment_that_the_object_asks_for() {
    let text = LOW_BIT.replace("GLOBAL", "global [16 x i8] zeroinitializer");
    for target in TARGETS {
        assert_agrees(target, SECTIONS, &text);
        assert_eq!(check(target, &text, &folded(target, &text, 8)), Verdict::Agrees);
        difference(check(target, &text, &folded(target, &text, 4)), GlobalAlignment);
    }
}

#[test]
fn the_object_must_ask_for_the_alignment_that_the_ir_does() {
    let text = "; call: @f()\n@g = global i32 1, align 32\ndefine void @f() { ret void }";
    for target in TARGETS {
        let found = difference(check_altered(target, text, "32\n", "16\n"), GlobalAlignment);
        assert_eq!(
            found.to_string(),
            "the alignment of @g in the object: expected at least 32, got 16"
        );
        let unstated = text.replace(", align 32", "");
        difference(check(target, &unstated, &folded(target, &unstated, 2)), GlobalAlignment);
    }
}

#[test]
fn an_access_may_need_only_the_alignment_that_it_claims() {
    let text = "
        ; call: @f()
        @g = external dso_local global [16 x i8], align 1
        define <4 x i32> @f() {
          %v = load <4 x i32>, ptr @g, align 1
          ret <4 x i32> %v
        }";
    for target in [X86_32, X86_64, Aarch64] {
        assert_agrees(target, SECTIONS, text);
        difference(check_altered(target, text, "align 1", "align 16"), GlobalAlignment);
        // The program itself now counts on the address that the case gives the global.
        assert_agrees(target, SECTIONS, &text.replace("@g, align 1", "@g, align 16"));
    }
}

#[test]
fn a_constant_pool_has_only_the_alignment_that_it_asks_for() {
    let text = "; call: @f()\ndefine void @f() { ret void }";
    let loads = [
        (X86_64, "paddd xmm0, [rip + pool]", Aspect::Fault),
        (Aarch64, "adrp x8, pool; ldr q1, [x8, :lo12:pool]", Aspect::GlobalAlignment),
    ];
    for (target, load, aspect) in loads {
        for section in [".rodata", ".data"] {
            let verdict = |align| {
                let pool = format!(".section {section}; .balign {align}; pool: .zero 16");
                check(target, text, &assemble(target, &format!("{load}; ret; {pool}")))
            };
            assert_eq!(verdict(16), Verdict::Agrees);
            difference(verdict(8), aspect);
            difference(verdict(1), aspect);
        }
    }
}

#[test]
fn a_constant_is_never_written_even_with_its_own_value() {
    for align in [4, 64] {
        let text = format!(
            "; call: @f(ptr @g)
            @before = global i32 0
            @g = constant i32 0, align {align}
            @after = global i32 0
            define i32 @f(ptr %p) {{
              store i32 1, ptr @before
              store i32 2, ptr @after
              %v = load i32, ptr %p
              ret i32 %v
            }}"
        );
        let stores = [
            "store volatile i32 0, ptr %p",
            "call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 %n, i1 0)",
        ];
        for target in TARGETS {
            assert_agrees(target, SECTIONS, &text);
            for store in stores {
                let altered = format!("%n = add i32 %v, 4\n{store}\nret i32 %v");
                let verdict = check_altered(target, &text, "ret i32 %v", &altered);
                assert_eq!(difference(verdict, Aspect::ConstantWrite).place, "the constant @g");
            }
        }
    }
}
