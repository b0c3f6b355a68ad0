//! The built-in compiler on generated cases.

use phidiff_compiler::{FEATURES, Options, Pass, audit};
use phidiff_generator::{Settings, seeded};
use phidiff_ir::Target;

use crate::support::Sandbox;

#[test]
fn the_checkers_find_nothing_in_generated_cases() {
    let settings = Settings { target: Target::X86_32, features: FEATURES, llvm: None };
    for number in 0..300 {
        let module = seeded(&settings, 1, number).module;
        for flags in Options::PIPELINES {
            let found = audit(&module, &flags.parse().unwrap()).unwrap();
            assert!(found.is_empty(), "case {number} under {flags}: {found:?}");
        }
    }
}

/// Blame rests on this: a switch that broke the code could never be seen to cure it.
#[test]
fn the_code_is_right_with_any_pass_switched_off() {
    let flags = Pass::OPTIONAL.iter().zip(0..).map(|(pass, turn)| {
        format!(" --flags='-O2 --phi-edge-split={} --disable={pass}'", turn % 2)
    });
    Sandbox::new().run(&format!("fuzz --cases 60 --jobs 1{}", flags.collect::<String>())).exits(0);
}

fn assert_compared_and_right(text: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("case.ll", text);
    let summary = sandbox.run("check case.ll --json").exits(0).json();
    assert_eq!(summary["compared"], summary["functions"]);
}

#[test]
fn more_values_may_cross_blocks_than_liveness_follows() {
    let each = |line: fn(usize) -> String| (0..400).map(line).collect::<String>();
    assert_compared_and_right(&format!(
        "; call: @f(i32 3)
         define i32 @f(i32 %x) {{
         entry:
           {}br label %loop
         loop:
           %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
           %sum0 = phi i32 [ 1, %entry ], [ %sum400, %loop ]
           {}{}%next = add i32 %trip, 1
           %more = icmp ult i32 %next, %x
           br i1 %more, label %loop, label %exit
         exit:
           ret i32 %sum400
         }}",
        each(|n| format!("%start{n} = mul i32 %x, {}\n", n * n + 1)),
        each(|n| {
            format!("%ring{n} = phi i32 [ %start{n}, %entry ], [ %ring{}, %loop ]\n", (n + 1) % 400)
        }),
        each(|n| format!(
            "%scaled{n} = mul i32 %sum{n}, 3\n%sum{} = xor i32 %scaled{n}, %ring{n}\n",
            n + 1
        )),
    ));
}

#[test]
fn initialisers_and_addresses_that_the_generator_leaves_out_are_right() {
    assert_compared_and_right(
        "; call: @f(i32 1) == 43
         @mask = global <8 x i1> <i1 1, i1 0, i1 0, i1 1, i1 0, i1 1, i1 0, i1 0>
         @lanes = global <4 x i32> <i32 undef, i32 -4, i32 undef, i32 undef>
         @rows = global [2 x { i8, [3 x i16] }]
           [{ i8, [3 x i16] } zeroinitializer, { i8, [3 x i16] } { i8 1, [3 x i16] [i16 5, i16 6, i16 7] }]
         define i32 @f(i32 %i) {
           %bits = load i8, ptr @mask
           %vector = load <4 x i32>, ptr @lanes
           %cell = getelementptr [2 x { i8, [3 x i16] }], ptr @rows, i32 0, i32 %i, i32 1, i32 %i
           %half = load i16, ptr %cell
           %a = zext i8 %bits to i32
           %b = extractelement <4 x i32> %vector, i32 1
           %c = zext i16 %half to i32
           %ab = add i32 %a, %b
           %abc = add i32 %ab, %c
           ret i32 %abc
         }",
    );
}
