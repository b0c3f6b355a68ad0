//! The table of intrinsics, against what the generator makes of it.

use std::collections::BTreeSet;

use phidiff_generator::{Settings, seeded};
use phidiff_ir::{
    FeatureSet, Flags, Intrinsic, Module, NEWEST_LLVM, OLDEST_LLVM, Op, Printer, Target, Type,
    parse_for, verify,
};
use strum::VariantArray;

/// Each call to an intrinsic, with the flag of its immediate operand and its types.
fn calls(module: &Module) -> Vec<(Intrinsic, Flags, Vec<Type>)> {
    let mut calls = Vec::new();
    for (_, body) in module.bodies() {
        for inst in body.insts() {
            let Op::Intrinsic { intrinsic, args } = &inst.op else { continue };
            let types = args.iter().chain(&inst.result).map(|value| body.ty(*value));
            calls.push((*intrinsic, inst.flags, types.collect()));
        }
    }
    calls
}

#[test]
fn every_intrinsic_is_generated_and_survives_the_text() {
    let mut missing: BTreeSet<_> = Intrinsic::VARIANTS.iter().collect();
    for number in 0..3000 {
        let target = if number % 10 == 0 { Target::Amdgcn } else { Target::X86_64 };
        let module =
            seeded(&Settings { target, features: FeatureSet::all(), llvm: None }, 9, number).module;
        let written = calls(&module);
        let new = written.iter().filter(|(intrinsic, ..)| missing.remove(intrinsic));
        if new.count() == 0 {
            continue;
        }
        verify(&module).unwrap();
        // The mangling differs between these.
        for llvm in [OLDEST_LLVM, NEWEST_LLVM] {
            let mut printer = Printer::new(llvm);
            printer.module(&module, "");
            let text = printer.finish();
            let read = parse_for(&text, Some(target)).unwrap_or_else(|why| panic!("{why}\n{text}"));
            verify(&read.case.module).unwrap();
            assert_eq!(calls(&read.case.module), written, "{text}");
        }
        if missing.is_empty() {
            return;
        }
    }
    panic!("never generated: {missing:?}");
}
