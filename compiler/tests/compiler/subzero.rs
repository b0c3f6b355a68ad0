//! Behaviours that Subzero's own history showed to matter.

use iced_x86::{InstructionInfoFactory, OpAccess, OpKind};
use phidiff_compiler::Fault;

use super::*;

/// A retry loop that leaves by `test`, and returns `result`.
fn cmpxchg_loop(expected: &str, test: &str, result: &str) -> String {
    format!(
        "declare i32 @llvm.nacl.atomic.cmpxchg.i32(ptr, i32, i32, i32, i32)
         define i32 @f(ptr %cell, i32 %guess, i32 %new) {{
         entry:
           br label %again
         again:
           %known = phi i32 [ %guess, %entry ], [ %old, %again ]
           %first = phi i32 [ 1, %entry ], [ 0, %again ]
           %old = call i32 @llvm.nacl.atomic.cmpxchg.i32(ptr %cell, i32 {expected}, i32 %new, i32 6, i32 6)
           %done = icmp {test}
           br i1 %done, label %exit, label %again
         exit:
           %flag = zext i1 %done to i32
           %sum = add i32 %old, %first
           ret i32 {result}
         }}"
    )
}

/// What stands between `lock cmpxchg` and the next conditional jump, moves aside.
fn before_jump(code: &[Instruction]) -> Vec<Mnemonic> {
    let (cmpxchg, rest) = from(code, Mnemonic::Cmpxchg).split_first().unwrap();
    assert!(cmpxchg.has_lock_prefix());
    let between = &rest[..rest.iter().position(is_conditional_jump).unwrap()];
    between.iter().map(Instruction::mnemonic).filter(|found| *found != Mnemonic::Mov).collect()
}

#[test]
fn a_jump_follows_cmpxchg_for_an_equality_test_at_o2() {
    for (expected, test) in [
        ("%known", "eq i32 %known, %old"),
        ("%known", "eq i32 %old, %known"),
        ("7", "eq i32 %old, 7"),
    ] {
        for flags in [O2, O2_SPLIT] {
            assert_eq!(before_jump(&code(&cmpxchg_loop(expected, test, "%sum"), flags)), []);
        }
    }
}

#[test]
fn a_jump_follows_cmpxchg_for_its_own_flag() {
    let text = "define i32 @f(ptr %cell, i64 %guess) {
                  %pair = cmpxchg ptr %cell, i64 %guess, i64 5 seq_cst seq_cst
                  %done = extractvalue { i64, i1 } %pair, 1
                  br i1 %done, label %yes, label %no
                yes:
                  ret i32 1
                no:
                  ret i32 2
                }";
    assert!(is_conditional_jump(&from(&code(text, O2), Mnemonic::Cmpxchg8b)[1]));
}

#[test]
fn cmpxchg_keeps_its_compare_otherwise() {
    for (test, result, flags) in [
        ("sgt i32 %old, %known", "%sum", O2),
        ("eq i32 %old, %guess", "%sum", O2),
        ("eq i32 %old, %known", "%flag", O2),
        ("eq i32 %old, %known", "%flag", O2_SPLIT),
        ("eq i32 %old, %known", "%sum", OM1),
    ] {
        let code = code(&cmpxchg_loop("%known", test, result), flags);
        assert!(before_jump(&code).contains(&Mnemonic::Cmp), "{test} {result} {flags}");
    }
}

#[test]
fn only_the_planted_fault_zeroes_a_phi_with_xor_before_the_jump() {
    let text = cmpxchg_loop("%known", "eq i32 %old, %known", "%sum");
    let faulty = Options { faults: Fault::PhiCopyClobbersFlags.into(), ..options(O2) };
    assert_eq!(before_jump(&decode(&text, faulty)), [Mnemonic::Xor]);
}

#[test]
fn an_undef_vector_becomes_a_zeroed_register_on_a_split_edge() {
    let text = "define <4 x float> @f(<4 x float> %given, i1 %keep) {
                entry:
                  br i1 %keep, label %join, label %other
                other:
                  br label %join
                join:
                  %chosen = phi <4 x float> [ %given, %entry ], [ undef, %other ]
                  ret <4 x float> %chosen
                }";
    for flags in [O2_SPLIT, "-Om1 --phi-edge-split=1"] {
        let zeroing = from(&code(text, flags), Mnemonic::Pxor)[0];
        assert!(zeroing.op0_register().is_xmm());
        assert_eq!(zeroing.op0_register(), zeroing.op1_register());
    }
}

/// Whether the store goes through the register and offset of the load, and that register is
/// unchanged on the way out of the loop.
fn stores_where_it_last_loaded(code: &[Instruction]) -> bool {
    let mut far = code.iter().enumerate().filter(|(_, it)| it.memory_displacement32() == 1000);
    let ((loaded_at, load), (_, store)) = (far.next().unwrap(), far.next().unwrap());
    assert_eq!((load.op1_kind(), store.op0_kind()), (OpKind::Memory, OpKind::Memory));
    let mut factory = InstructionInfoFactory::new();
    let mut overwrites_base = |instruction| {
        let mut used = factory.info(instruction).used_registers().iter();
        used.any(|used| used.register() == load.memory_base() && used.access() == OpAccess::Write)
    };
    let mut way_out = code[loaded_at..].iter().take_while(|it| !is_conditional_jump(it));
    store.memory_base() == load.memory_base() && !way_out.any(&mut overwrites_base)
}

#[test]
fn a_store_after_chasing_pointers_uses_the_address_of_the_last_load() {
    let text = "define void @f(i32 %head) {
                entry:
                  br label %chase
                chase:
                  %node = phi i32 [ %head, %entry ], [ %next, %chase ]
                  %field = add i32 %node, 1000
                  %link = inttoptr i32 %field to ptr
                  %next = load i32, ptr %link
                  %last = icmp eq i32 %next, 0
                  br i1 %last, label %append, label %chase
                append:
                  store i32 %head, ptr %link
                  ret void
                }";
    assert!(stores_where_it_last_loaded(&code(text, O2)));
    assert!(stores_where_it_last_loaded(&code(text, O2_SPLIT)));
    let faulty = Options { faults: Fault::AddrThroughPhiTemp.into(), ..options(O2) };
    assert!(!stores_where_it_last_loaded(&decode(text, faulty)));
}
