//! Every type that the harness passes goes where `llc` expects it, in registers and on the stack.

use std::fmt::Write;

use phidiff_machine::Abi;

use super::*;

/// Each type with its attribute, and a value.
const VALUES: [(&str, &str, &str); 20] = [
    ("i1", "", "true"),
    ("i1", "zeroext", "true"),
    ("i1", "signext", "true"),
    ("i8", "", "-3"),
    ("i8", "signext", "-4"),
    ("i16", "zeroext", "-5"),
    ("i32", "", "-6"),
    ("i32", "signext", "-7"),
    ("i32", "zeroext", "-8"),
    ("i64", "", "-81985529216486895"),
    ("float", "", "1.5"),
    ("double", "", "-0.1"),
    ("ptr", "", "@g"),
    ("<2 x i64>", "", "<i64 -1, i64 2>"),
    ("<4 x i32>", "", "<i32 1, i32 -2, i32 3, i32 4>"),
    ("<8 x i16>", "", "<i16 1, i16 2, i16 3, i16 4, i16 5, i16 6, i16 7, i16 -8>"),
    ("<16 x i8>", "", "zeroinitializer"),
    ("<4 x float>", "", "<float 1.0, float 2.0, float 3.0, float 4.0>"),
    ("<2 x double>", "", "<double 1.0, double 2.0>"),
    ("<4 x i1>", "", "<i1 true, i1 false, i1 false, i1 true>"),
];

/// Functions that store their arguments, pass them on in reverse, and store and return the result.
fn forwarders(target: Target) -> String {
    let values = &VALUES[..VALUES.len() - usize::from(target != X86_32)];
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = "@g = global [32 x <4 x i32>] zeroinitializer\n".to_owned();
    for (number, (result, attribute, _)) in values.iter().cycle().take(60).enumerate() {
        let params: Vec<_> =
            (0..random.usize(..30)).map(|_| *random.choice(values).unwrap()).collect();
        let named = params
            .iter()
            .enumerate()
            .map(|(at, (ty, attribute, _))| format!("{ty} {attribute} %a{at}"));
        let mut named: Vec<_> = named.collect();
        let args: Vec<_> = params.iter().map(|(ty, _, value)| format!("{ty} {value}")).collect();
        writeln!(text, "; call: @f{number}({})", args.join(", ")).unwrap();
        writeln!(text, "define {attribute} {result} @f{number}({}) {{", named.join(", ")).unwrap();
        for (at, (ty, ..)) in params.iter().enumerate() {
            writeln!(text, "  %p{at} = getelementptr <4 x i32>, ptr @g, i32 {}", at + 1).unwrap();
            writeln!(text, "  store {ty} %a{at}, ptr %p{at}").unwrap();
        }
        named.reverse();
        let passed = named.join(", ");
        writeln!(text, "  %r = call {attribute} {result} @out{number}({passed})").unwrap();
        writeln!(text, "  store {result} %r, ptr @g\n  ret {result} %r\n}}").unwrap();
        writeln!(text, "declare {attribute} {result} @out{number}({passed})").unwrap();
    }
    text
}

#[test]
fn arguments_and_results_cross_both_ways() {
    for target in TARGETS {
        let text = forwarders(target);
        assert_agrees(target, "-O0", &text);
        assert_agrees(target, "-O2", &text);
    }
}

#[test]
fn an_outside_call_may_be_a_tail_jump_that_reuses_argument_slots() {
    let text = "
        ; call: @f(i32 1, i32 2)
        declare double @out(i32, i32)
        define double @f(i32 %a, i32 %b) {
          %r = tail call double @out(i32 %a, i32 %b)
          ret double %r
        }";
    for target in TARGETS {
        assert_agrees(target, "-O2", text);
    }
}

#[test]
fn a_result_passed_by_address_is_found_after_an_argument_that_was() {
    let text = "
        ; call: @f(<4 x i32> undef)
        declare void @out(<4 x i32>)
        define <4 x i32> @f(<4 x i32> %v) {
          call void @out(<4 x i32> %v)
          ret <4 x i32> <i32 1, i32 2, i32 3, i32 4>
        }";
    assert_agrees(Riscv64, "", text);
}

#[test]
fn subzero_passes_a_fourth_vector_in_a_register() {
    let text = "
        ; call: @f(<4 x i32> undef, <4 x i32> undef, <4 x i32> undef, <4 x i32> zeroinitializer)
        define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b, <4 x i32> %c, <4 x i32> %d) {
          ret <4 x i32> %d
        }";
    let code = assemble(X86_32, "movaps xmm0, xmm3; ret");
    difference(check(X86_32, text, &code), Aspect::Result);
    assert_eq!(check(X86_32, text, &Code { abi: Abi::Subzero, ..code }), Verdict::Agrees);
}
