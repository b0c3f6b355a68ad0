//! Flags, refusals, and the compiler's output as text.

use phidiff_compiler::{FaultSet, Level, Pass, PassSet, assembly, print_after};

use super::*;

const COUNTING: &str = "@total = global i32 9
                        define i32 @count(i32 %n) {
                        entry:
                          br label %loop
                        loop:
                          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
                          %next = add i32 %i, 1
                          store i32 %next, ptr @total
                          %more = icmp slt i32 %next, %n
                          br i1 %more, label %loop, label %exit
                        exit:
                          ret i32 %i
                        }";

#[test]
fn flags_parse_and_never_plant_a_fault() {
    let parsed = options("-Om1 --phi-edge-split=0 --disable=jump-tables,zero-idiom");
    assert_eq!((parsed.level, parsed.phi_edge_split), (Level::Om1, false));
    assert_eq!(parsed.disabled, Pass::JumpTables | Pass::ZeroIdiom);
    for bad in ["-O3", "--disable=frame", "--reject=all", "--plant=sext-i1-as-byte"] {
        assert!(bad.parse::<Options>().is_err(), "{bad}");
    }
}

#[test]
fn there_are_thirty_faults_with_names_that_parse() {
    assert_eq!(FaultSet::all().len(), 30);
    for fault in FaultSet::all() {
        assert_eq!(fault.to_string().parse(), Ok(fault));
        assert!(!fault.description().is_empty());
    }
}

#[test]
fn what_is_outside_the_language_is_named() {
    for (body, construct) in [
        ("%wide = zext i32 %x to i128", "the type i128"),
        (
            "%pair = cmpxchg ptr null, i32 %x, i32 1 seq_cst seq_cst
             call void null({ i32, i1 } %pair)",
            "the type { i32, i1 }",
        ),
        ("%sum = call i32 @llvm.sadd.sat.i32(i32 %x, i32 1)", "`llvm.sadd.sat`"),
    ] {
        let text = format!(
            "declare i32 @llvm.sadd.sat.i32(i32, i32)\n define void @f(i32 %x) {{ {body}\n ret void }}"
        );
        let refusal = compile(&module(&text), &Options::default()).unwrap_err();
        assert_eq!((refusal.symbol.as_str(), refusal.construct.as_str()), ("f", construct));
    }
}

#[test]
fn assembly_names_blocks_edges_and_symbols() {
    let text = assembly(&module(COUNTING), &options(O2_SPLIT)).unwrap();
    for wanted in ["count:", ".Lcount$loop:", "$split_loop_loop:", "jmp .Lcount$loop", "[total]"] {
        assert!(text.contains(wanted), "no {wanted} in\n{text}");
    }
}

#[test]
fn the_ir_prints_after_every_pass() {
    let after = |pass| print_after(&module(COUNTING), &options(O2), pass).unwrap();
    assert!(PassSet::all().iter().all(|pass| after(pass).contains("total")));
    assert!(after(Pass::HelperCalls).contains("= phi"));
    assert!(!after(Pass::PhiLowering).contains("= phi"));
    assert!(after(Pass::CompareFusion).contains("br (icmp slt"));
    assert!(!after(Pass::InstructionSelection).contains(":eax"));
    assert!(after(Pass::RegisterAllocation).contains(":eax"));
}
