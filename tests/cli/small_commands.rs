//! `gen`, `run`, `compile` and the help.

use crate::support::Sandbox;

const SQUARE: &str = "; call: @square(i32 -12)
define i32 @square(i32 %x) {
start:
  %product = mul i32 %x, %x
  ret i32 %product
}
";

#[test]
fn a_generated_case_depends_on_its_seed_and_checks_clean() {
    let sandbox = Sandbox::new();
    let case = |seed| sandbox.run(&format!("gen --seed {seed}")).exits(0).stdout;
    assert_eq!(case(4), case(4));
    assert_ne!(case(4), case(5));
    sandbox.write("case.ll", case(4));
    sandbox.run("run case.ll").exits(0);
    sandbox.run("check case.ll").exits(0);
}

#[test]
fn run_shows_each_calls_result() {
    let sandbox = Sandbox::new();
    sandbox.write("square.ll", SQUARE);
    sandbox.run("run square.ll").exits(0).says("@square(i32 -12)").says("144");
}

#[test]
fn compile_writes_assembly_objects_and_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("square.ll", SQUARE);
    sandbox.run("compile -Om1 --phi-edge-split=0 square.ll").exits(0).says("imul").says("start:");
    sandbox.run("compile -O2 --emit obj square.ll -o square.o").exits(0);
    assert!(std::fs::read(sandbox.path("square.o")).unwrap().starts_with(b"\x7fELF"));
    sandbox.run("compile --print-after no-such-pass square.ll").exits(2).says("possible values");
    sandbox.write("odd.ll", "define i17 @f(i17 %x) {\n  ret i17 %x\n}\n");
    sandbox.run("compile odd.ll").exits(2).says("odd.ll:1").says("i17");
}

#[test]
fn the_command_describes_itself() {
    let sandbox = Sandbox::new();
    sandbox.run("--version").exits(0).says(env!("CARGO_PKG_VERSION"));
    sandbox.run("fuzz --help").exits(0).says("Examples:");
    sandbox.run("completions bash").exits(0).says("--shard");
    sandbox.run("features").exits(0).says("vectors");
}
