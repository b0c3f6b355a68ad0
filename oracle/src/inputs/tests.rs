use phidiff_ir::{Case, Target, parse, verify};

use super::{make_up_inputs, wrap_calls};
use crate::{Reason, Reference, harness_can_call};

fn with_inputs(text: &str, target: Target) -> Case {
    let module = parse(text).unwrap().case.module;
    let case = make_up_inputs(&module, module.function_named("f").unwrap(), target, 0).unwrap();
    verify(&case.module).unwrap();
    case
}

/// Every block and edge is reached by a conclusive input, also after a trip through the text.
fn assert_covered(text: &str, target: Target) {
    let case = parse(&with_inputs(text, target).to_string()).unwrap().case;
    let reference = Reference::new(&case, target).unwrap();
    assert_eq!(reference.conclusive().count(), case.calls.len());
    assert!(reference.coverage.is_complete(), "{case}");
}

#[test]
fn integers_that_are_far_from_their_object_are_chased() {
    for offset in [8, 5000, -300_000, i32::MAX - 3] {
        let list = format!(
            "define i32 @f(i32 %head) {{
             entry:
               br label %loop
             loop:
               %node = phi i32 [ %head, %entry ], [ %next, %loop ]
               %field = add i32 %node, {offset}
               %p = inttoptr i32 %field to ptr
               %next = load i32, ptr %p, align 1
               %last = icmp eq i32 %next, 0
               br i1 %last, label %end, label %loop
             end:
               ret i32 %node
             }}"
        );
        assert_covered(&list, Target::X86_32);
    }
}

#[test]
fn pointers_lead_to_structs_callbacks_and_arrays() {
    let text = "
        define i32 @element(ptr %array, i32 %index) {
          %p = getelementptr inbounds i32, ptr %array, i32 %index
          %v = load i32, ptr %p
          ret i32 %v
        }
        define i32 @f(ptr %object, ptr %visit, i32 %index) {
          %far = getelementptr inbounds { [4000 x i8], i32 }, ptr %object, i32 0, i32 1
          %count = load i32, ptr %far
          %v = call i32 @element(ptr %object, i32 %index)
          %r = call i32 %visit(i32 %v, i32 %count)
          ret i32 %r
        }";
    assert_covered(text, Target::X86_64);
    assert_covered(text, Target::X86_32);
}

#[test]
fn constants_of_the_function_open_its_branches() {
    let text = "
        define i32 @f(i64 %key, i32 %x) {
          switch i64 %key, label %other [ i64 78187493520, label %match ]
        match:
          %magic = icmp eq i32 %x, 123456789
          br i1 %magic, label %found, label %other
        found:
          ret i32 1
        other:
          ret i32 0
        }";
    assert_covered(text, Target::Riscv64);
}

#[test]
fn a_hopeless_function_gets_one_call_that_shows_why() {
    let case = with_inputs("define void @f(i32 %x) {\nunreachable\n}", Target::X86_32);
    let reference = Reference::new(&case, Target::X86_32).unwrap();
    assert!(matches!(reference.runs[..], [Err(why)] if why.reason == Reason::Unreachable));
}

#[test]
fn wrappers_pass_odd_types_and_expose_the_result() {
    let text = "
        ; call: @f(i17 65535, <3 x i8> <i8 1, i8 2, i8 3>)
        define fastcc { i17, i1 } @f(i17 %x, <3 x i8> %unused) {
          %r = call { i17, i1 } @llvm.sadd.with.overflow.i17(i17 %x, i17 2)
          ret { i17, i1 } %r
        }";
    let (mut case, target) = (parse(text).unwrap().case, Target::Aarch64);
    wrap_calls(&mut case, |signature| harness_can_call(target, signature));
    verify(&case.module).unwrap();
    assert!(harness_can_call(target, &case.module.functions[case.calls[0].function].signature));
    let shown = Reference::new(&case, target).unwrap().show(0).to_string();
    assert!(
        shown.contains("@f.result0+0 to 01") && shown.contains("@f.result1+0 to 0b???????1"),
        "{shown}"
    );
}

#[test]
fn pointers_come_close_enough_to_overlap_from_either_side() {
    let case = with_inputs("define ptr @f(ptr %a, ptr %b, i8 %n) { ret ptr %a }", Target::X86_64);
    let map = crate::MemoryMap::new(&case.module, Target::X86_64).unwrap();
    let distances = case.calls.iter().filter_map(|call| {
        let address = |index: usize| map.resolve(call.args[index].lanes[0], 64).bits();
        Some(address(0)? as i128 - address(1)? as i128)
    });
    let distances: Vec<_> = distances.collect();
    for close in [-8..0, 1..9] {
        assert!(distances.iter().any(|it| close.contains(it)), "{distances:?}");
    }
}
