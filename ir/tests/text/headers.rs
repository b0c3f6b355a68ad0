//! The lines that make a file a case.

use phidiff_ir::Target;

use crate::{read, refusal};

fn case(ty: &str, header: &str) -> String {
    format!("{header}\n@g = global i32 0\ndefine {ty} @f({ty} %x) {{ ret {ty} %x }}")
}

#[test]
fn a_result_may_be_written_in_any_way() {
    for (ty, written, meant) in [
        ("i8", "255", "i8 -1"),
        ("i8", "-128", "i8 -128"),
        ("i16", "i16 0xff", "i16 255"),
        ("i1", "1", "i1 true"),
        ("float", "2", "float 2.0"),
        ("float", "0x3fc00000", "float 1.5"),
        ("float", "0.1", "float 0x3FB99999A0000000"),
        ("double", "-inf", "double 0xFFF0000000000000"),
        ("<2 x i8>", "<1, undef>", "<2 x i8> <i8 1, i8 undef>"),
        ("<2 x i8>", "<2 x i8> <i8 1, i8 2>", "<2 x i8> <i8 1, i8 2>"),
    ] {
        let case = read(&case(ty, &format!("; call: @f({ty} undef) == {written}"))).case;
        assert_eq!(case.calls[0].expected.as_ref().unwrap().to_string(), meant);
    }
}

#[test]
fn settings_are_read_and_other_comments_are_not() {
    let lines = "; backend: llvm\n;target: i686-pc-linux\n; flags: -O0\n; flags: -O2 -fast-isel \n\
                 ; CHECK: call: nothing\n; Target: any of the blocks\n@h = global i8 0 ; call: no";
    let parsed = read(&case("i8", lines));
    assert_eq!(parsed.header.backend.unwrap().value, "llvm");
    assert_eq!(parsed.header.target.unwrap().value, Target::X86_32);
    assert_eq!(parsed.header.flags[1].value, "-O2 -fast-isel");
    assert!(parsed.case.calls.is_empty());
}

#[test]
fn a_wrong_line_is_an_error() {
    for (line, message) in [
        ("; call: @f(i8 256)", "`256` does not fit `i8`"),
        ("; call: @f(i16 1)", "expected `i8`, found `i16`"),
        ("; call: @f()", "takes 1 argument"),
        ("; call: @nowhere()", "not declared"),
        ("; call: @g()", "no function"),
        ("; call: @f(i8 1) = 1", "expected nothing more"),
        ("; call:", "no value"),
        ("; rival: @f = i8 1", "global"),
        ("; target: vax", "unknown target"),
        (";\u{a0}call: @f(i8 1)", "no-break space"),
    ] {
        let error = refusal(&case("i8", line));
        assert!(error.message.contains(message) && error.line == 1, "{line}: {error}");
    }
}

#[test]
fn a_call_that_needs_a_broken_global_names_the_globals_fault() {
    let error = refusal(&case("ptr", "; call: @f(ptr @bad)\n@bad = global i8 1.5"));
    assert!(error.message.contains("type `i8`") && error.line == 2, "{error}");
}
