//! The built-in compiler on generated cases.

use phidiff_compiler::{FEATURES, Options, Pass, audit};
use phidiff_generator::{Settings, seeded};
use phidiff_ir::Target;

use crate::support::Sandbox;

#[test]
fn the_checkers_find_nothing_in_generated_cases() {
    let settings = Settings { target: Target::X86_32, features: FEATURES };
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
