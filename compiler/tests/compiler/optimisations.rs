//! Each optimisation fires where it should, and not where its guard forbids.

use iced_x86::OpKind;

use super::*;

fn reads_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

#[test]
fn the_four_pipelines_make_different_code() {
    let text = "define i32 @f(i32 %n) {
                entry:
                  br label %loop
                loop:
                  %a = phi i32 [ 0, %entry ], [ %b, %loop ]
                  %b = phi i32 [ 1, %entry ], [ %sum, %loop ]
                  %sum = add i32 %a, %b
                  %more = icmp ult i32 %sum, %n
                  br i1 %more, label %loop, label %exit
                exit:
                  ret i32 %a
                }";
    let codes = Options::PIPELINES.map(|flags| code(text, flags));
    for (index, code) in codes.iter().enumerate() {
        assert!(!codes[..index].contains(code), "{}", Options::PIPELINES[index]);
    }
}

#[test]
fn a_scaled_index_and_a_load_fold_into_their_user() {
    let text = "define i32 @f(ptr %array, i32 %i, i32 %x) {
                  %next = add i32 %i, 1
                  %cell = getelementptr i32, ptr %array, i32 %next
                  %loaded = load i32, ptr %cell
                  %result = xor i32 %loaded, %x
                  ret i32 %result
                }";
    let xor = from(&code(text, O2), Mnemonic::Xor)[0];
    assert_eq!((xor.memory_index_scale(), xor.memory_displacement32()), (4, 4));
}

#[test]
fn only_an_aligned_vector_load_folds() {
    for (align, unaligned_moves) in [(16, 0), (4, 1)] {
        let text = format!(
            "define <4 x i32> @f(<4 x i32> %x, ptr %p) {{
               %loaded = load <4 x i32>, ptr %p, align {align}
               %sum = add <4 x i32> %x, %loaded
               ret <4 x i32> %sum
             }}"
        );
        assert_eq!(count(&code(&text, O2), Mnemonic::Movups), unaligned_moves);
    }
}

#[test]
fn a_load_an_operation_and_a_store_become_one_instruction() {
    let text = "define void @f(ptr %p) {
                  %old = load i16, ptr %p
                  %new = or i16 %old, 300
                  store i16 %new, ptr %p
                  ret void
                }";
    assert_eq!(from(&code(text, O2), Mnemonic::Or)[0].op0_kind(), OpKind::Memory);
    let unfused = code(text, "-O2 --disable=rmw-fusion");
    assert_eq!(from(&unfused, Mnemonic::Or)[0].op0_kind(), OpKind::Register);
}

#[test]
fn a_compare_that_reads_memory_does_not_pass_a_store() {
    for (between, sets) in [("", 0), ("store i32 1, ptr %p", 1)] {
        let text = format!(
            "define i32 @f(ptr %p) {{
               %loaded = load i32, ptr %p
               %is_zero = icmp eq i32 %loaded, 0
               {between}
               %result = select i1 %is_zero, i32 3, i32 4
               ret i32 %result
             }}"
        );
        let code = code(&text, O2);
        assert!(reads_memory(&from(&code, Mnemonic::Cmp)[0]));
        assert_eq!(count(&code, Mnemonic::Sete), sets);
    }
}

#[test]
fn dense_switches_get_a_table_and_sparse_ones_a_search() {
    let switch = |step: i32| {
        let cases: String =
            (0..8).map(|n| format!("i32 {}, label %arm{} ", n * step, n % 2)).collect();
        let arms = "arm0: ret i32 5\n arm1: ret i32 6\n other: ret i32 7";
        code(
            &format!("define i32 @f(i32 %x) {{ switch i32 %x, label %other [{cases}]\n{arms} }}"),
            O2,
        )
    };
    assert!(switch(1).iter().any(Instruction::is_jmp_near_indirect));
    assert!(!switch(1000).iter().any(Instruction::is_jmp_near_indirect));
    assert!(count(&switch(1000), Mnemonic::Jae) > 0);
}

#[test]
fn empty_blocks_and_jumps_to_the_next_block_vanish() {
    let text = "define i32 @f(i1 %c) {
                  br i1 %c, label %hop, label %other
                hop:
                  br label %end
                other:
                  store volatile i32 0, ptr null
                  br label %end
                end:
                  ret i32 1
                }";
    assert_eq!(count(&code(text, OM1), Mnemonic::Jmp), 3);
    assert_eq!(count(&code(text, O2), Mnemonic::Jmp), 0);
}

#[test]
fn an_empty_loop_survives_contraction() {
    let text = "define void @f() {\n br label %a\n a: br label %b\n b: br label %a }";
    let last = *code(text, O2).last().unwrap();
    assert_eq!(last.near_branch_target(), last.ip());
}

#[test]
fn fixed_allocas_merge_into_the_frame() {
    let text = "define i32 @f() {
                  %cell = alloca i32
                  store volatile i32 3, ptr %cell
                  %back = load volatile i32, ptr %cell
                  ret i32 %back
                }";
    assert_eq!(count(&code(text, OM1), Mnemonic::And), 1);
    assert_eq!(count(&code(text, O2), Mnemonic::And), 0);
}

#[test]
fn dead_cycles_of_phis_are_removed() {
    let text = "define void @f(i1 %more) {
                entry:
                  br label %loop
                loop:
                  %product = phi i32 [ 1, %entry ], [ %next, %loop ]
                  %next = mul i32 %product, 3
                  br i1 %more, label %loop, label %exit
                exit:
                  ret void
                }";
    for (flags, multiplies) in [(OM1, 1), (O2, 0), (O2_SPLIT, 0)] {
        assert_eq!(count(&code(text, flags), Mnemonic::Imul), multiplies);
    }
}
