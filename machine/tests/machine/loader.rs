//! Relocations of every code model, globals wherever the object has them, and clear refusals.

use phidiff_machine::{BadObject, elf};

use super::*;

/// Has a jump table, a constant pool, addresses in initializers, and indirect calls of both kinds.
const PROGRAM: &str = "
    ; call: @f(i32 0, ptr @twice)
    ; call: @f(i32 3, ptr @out)
    ; call: @f(i32 4, ptr @twice)
    @table = constant [2 x ptr] [ptr @twice, ptr @out]
    @count = internal global i16 5
    @wide = global <2 x i64> zeroinitializer
    @pointer = global ptr getelementptr (i8, ptr @wide, i32 8)
    @hidden = private global i8 1
    @declared = external global i32
    declare double @out(double)
    define internal double @twice(double %x) {
      store i16 9, ptr @count
      store i8 2, ptr @hidden
      %r = fmul double %x, 2.1
      ret double %r
    }
    define ptr @f(i32 %n, ptr %callback) {
      switch i32 %n, label %end [ i32 0, label %a  i32 1, label %b  i32 2, label %c
                                  i32 3, label %d  i32 4, label %e  i32 5, label %b ]
    a:
      %is = icmp eq ptr %callback, @twice
      %wide = zext i1 %is to i32
      store i32 %wide, ptr @declared
      br label %end
    b:
      store <2 x i64> <i64 3, i64 4>, ptr @wide
      br label %end
    c:
      store i32 6, ptr @declared
      br label %b
    d:
      %slot = getelementptr ptr, ptr @table, i32 1
      %loaded = load volatile ptr, ptr %slot
      call double %loaded(double 0.7)
      br label %b
    e:
      %p = load ptr, ptr @pointer
      store ptr @count, ptr %p
      br label %end
    end:
      %x = call double %callback(double 1.5)
      call double @out(double %x)
      ret ptr @twice
    }";

#[test]
fn every_code_model_links() {
    // What is known to be in the same program is addressed directly, and the rest through a table.
    let local = PROGRAM
        .replace("= constant", "= dso_local constant")
        .replace("= global", "= dso_local global")
        .replace("declare ", "declare dso_local ");
    for target in TARGETS {
        let code_models = match target {
            X86_64 => &["small", "kernel", "medium", "large"][..],
            Aarch64 => &["tiny", "small", "large"],
            Riscv64 => &["small", "medium", "small -mattr=+relax"],
            _ => &["small"],
        };
        for code_model in code_models {
            for relocation_model in ["static", "pic"] {
                let models =
                    format!("-code-model={code_model} -relocation-model={relocation_model}");
                for text in [PROGRAM, &local] {
                    assert_agrees(target, &format!("{SECTIONS} {models}"), text);
                }
            }
        }
    }
}

#[test]
fn a_load_in_the_tiny_model_reaches_its_global_and_spoils_no_register() {
    let text =
        "; call: @f()\n@g = global [2 x i64] [i64 1, i64 40]\ndefine i64 @f() { ret i64 162 }";
    let program = "mov x16, 1; mov x17, 1; ldr d0, g + 8; add x0, x16, x17; ldr w16, g + 8; \
                   ldrsw x17, g + 8; adr x1, g + 8; ldr x1, [x1]; fmov x2, d0; add x0, x0, x1; \
                   add x0, x0, x2; add x0, x0, x16; add x0, x0, x17; ret";
    assert_eq!(check(Aarch64, text, &assemble(Aarch64, program)), Verdict::Agrees);
}

#[test]
fn a_field_of_32_bits_has_the_range_that_its_abi_gives_it() {
    // Each addend takes the global's address past 2^31, below zero, and past 2^32.
    let addends = [0x7800_0000_i64, -0x2000_0000, 0xf800_0000];
    let rows = [
        (X86_64, elf::R_X86_64_32, [true, false, false]),
        (X86_64, elf::R_X86_64_32S, [false, true, false]),
        (Aarch64, elf::R_AARCH64_ABS32, [true, true, false]),
        (Riscv64, elf::R_RISCV_32, [true, true, false]),
        (X86_32, elf::R_386_32, [true, true, true]),
    ];
    for (target, kind, fits) in rows {
        for (addend, fits) in addends.into_iter().zip(fits) {
            let low = addend as i32;
            let field = format!("@p = global i32 add (i32 ptrtoint (ptr @g to i32), i32 {low})");
            let text = format!("{NOTHING}\n@g = global i8 0\n{field}");
            let mut code = compile(target, SECTIONS, &text);
            for relocation in code.sections.iter_mut().flat_map(|it| &mut it.relocations) {
                (relocation.kind, relocation.addend) = (kind, addend);
            }
            match check_on(ExecKind::Unicorn, target, &text, &code) {
                Ok(verdict) => assert!(fits && verdict == Verdict::Agrees, "{target} {addend:#x}"),
                Err(error) => {
                    assert!(!fits && error.to_string().contains("cannot hold"), "{error}")
                }
            }
        }
    }
}

#[test]
fn a_wrong_function_address_is_a_difference() {
    difference(check_altered(X86_64, PROGRAM, "ret ptr @twice", "ret ptr @f"), Aspect::Result);
}

#[test]
fn globals_that_share_a_section_can_agree_but_internal_ones_cannot_differ() {
    let text = "
        ; call: @f()
        @a = global i32 1
        @b = LINKAGE global i32 2
        @text = LINKAGE unnamed_addr constant [3 x i8] c\"hi\\00\"
        define ptr @f() {
          %v = load i32, ptr @a
          store i32 %v, ptr @b
          ret ptr @text
        }";
    let (external, internal) = (text.replace("LINKAGE", ""), text.replace("LINKAGE", "internal"));
    for target in TARGETS {
        let altered = |text: &str| {
            check(target, text, &compile(target, "", &text.replace("%v, ptr", "7, ptr")))
        };
        assert_agrees(target, "", &external);
        difference(altered(&external), Aspect::Memory);
        assert_agrees(target, "", &internal);
        assert!(matches!(altered(&internal), Verdict::Withheld(_)));
        assert_agrees(target, SECTIONS, &text.replace("LINKAGE", "private"));
    }
}

#[test]
fn one_case_is_taken_out_of_a_batch() {
    let renamed = |prefix: &str| PROGRAM.replace('@', &format!("@{prefix}"));
    let batch = compile(Riscv64, SECTIONS, &[renamed("a."), renamed("b.")].join("\n"));
    let part = batch.extract("b.", |name| name.starts_with("b."));
    assert!(
        part.sections.iter().all(|section| !section.name.contains(".a."))
            && !part.sections.is_empty()
    );
    assert_eq!(check(Riscv64, PROGRAM, &part), Verdict::Agrees);
}

const NOTHING: &str = "; call: @f()\ndefine void @f() { ret void }";

#[test]
fn what_the_compiler_dropped_matters_only_if_it_is_needed() {
    let code = assemble(X86_64, "ret");
    let unused = "\n@g = internal global i8 1\ndefine internal void @h() { ret void }";
    assert_eq!(check(X86_64, &format!("{NOTHING}{unused}"), &code), Verdict::Agrees);
    let called = format!("; call: @h(){unused}");
    assert!(matches!(check(X86_64, &called, &code), Verdict::Withheld(_)));
    let error =
        check_on(ExecKind::Unicorn, X86_64, &called.replace("internal", ""), &code).unwrap_err();
    assert_eq!(error.to_string(), "the compiled code does not define @h");
}

#[test]
fn unknown_things_are_named() {
    let error =
        |code: &Code| check_on(ExecKind::Unicorn, X86_64, NOTHING, code).unwrap_err().to_string();
    assert!(error(&assemble(X86_64, "jmp mystery")).contains("`mystery`"));
    let mut code = assemble(X86_64, "jmp fmod");
    code.sections[0].relocations[0].kind = elf::R_X86_64_TPOFF32;
    assert!(error(&code).contains("type 23 against `fmod` at .text+0x1"), "{}", error(&code));
    let object = object(X86_64, "", NOTHING);
    assert!(matches!(Code::from_elf(&object, Aarch64), Err(BadObject::WrongMachine { .. })));
    assert!(matches!(Code::from_elf(b"text", Aarch64), Err(BadObject::Unreadable(_))));
}

#[test]
fn a_garbled_object_never_panics() {
    let case = phidiff_ir::parse(PROGRAM).unwrap().case;
    let mut random = fastrand::Rng::with_seed(1);
    for target in [Aarch64, Riscv64] {
        let reference = Reference::new(&case, target).unwrap();
        let (object, mut executor) =
            (object(target, "", PROGRAM), Executor::new(target, ExecKind::Unicorn).unwrap());
        let refused = (0..500).filter(|_| {
            let mut object = object.clone();
            for _ in 0..8 {
                let at = random.usize(..object.len());
                object[at] = random.u8(..);
            }
            Code::from_elf(&object, target)
                .ok()
                .is_none_or(|code| executor.check(&reference, &code).is_err())
        });
        assert!(refused.count() > 0);
    }
}
