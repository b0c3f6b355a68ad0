//! The run-time library agrees with the interpreter on what `llc` calls it for.

use std::fmt::Write;

use super::*;

const INTEGERS: [&str; 4] = ["7", "-3", "-9007199254740993", "4611686018427387905"];
const FLOATS: [&str; 4] = ["2.5", "-0.75", "16777216.0", "3.0"];

/// A case with one function for each operation, called on each pair of `values`. An operation gives
/// `%r`, of the type before it, from `%a` and `%b` of type `ty`; `T` stands for that type.
fn case(ty: &str, values: &[&str], operations: &[(&str, String)]) -> String {
    let mut text = String::new();
    for (at, value) in values.iter().enumerate() {
        writeln!(text, "@v{at} = global {ty} {value}, align 16").unwrap();
    }
    text.push_str("@r = global i128 0, align 16\n");
    for (number, (result, operation)) in operations.iter().enumerate() {
        for (a, b) in (0..values.len()).flat_map(|a| (0..values.len()).map(move |b| (a, b))) {
            writeln!(text, "; call: @f{number}(ptr @v{a}, ptr @v{b})").unwrap();
        }
        let body = format!(
            "%a = load T, ptr %p\n%b = load T, ptr %q\n{operation}\nstore {result} %r, ptr @r"
        );
        writeln!(
            text,
            "define void @f{number}(ptr %p, ptr %q) {{\n{}\nret void\n}}",
            body.replace('T', ty)
        )
        .unwrap();
    }
    text
}

#[test]
fn integer_routines() {
    let mut operations = vec![];
    for op in ["sdiv", "udiv", "srem", "urem", "mul"] {
        operations.push(("T", format!("%r = {op} T %a, %b")));
    }
    for op in ["shl", "lshr", "ashr"] {
        operations.push(("T", format!("%n = and T %b, 63\n%r = {op} T %a, %n")));
    }
    for (op, float) in
        ["sitofp", "uitofp"].into_iter().flat_map(|op| [(op, "float"), (op, "double")])
    {
        operations.push((float, format!("%r = {op} T %a to {float}")));
    }
    for (target, ty) in TARGETS.into_iter().flat_map(|target| [(target, "i64"), (target, "i128")]) {
        let text = case(ty, &INTEGERS, &operations).replace("%q) {", "%q) minsize optsize {");
        assert_agrees(target, if target == Riscv64 { "-mattr=-m" } else { "" }, &text);
    }
}

#[test]
fn floating_routines() {
    for (ty, suffix) in [("float", "f32"), ("double", "f64")] {
        let call =
            |name: &str, args: &str| ("T", format!("%r = call T @llvm.{name}.{suffix}({args})"));
        let unary = ["floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"];
        let mut operations: Vec<_> = unary.into_iter().map(|name| call(name, "T %a")).collect();
        operations.extend([
            call("fma", "T %a, T %b, T %a"),
            call("minnum", "T %a, T %b"),
            call("maxnum", "T %a, T %b"),
            ("T", "%r = frem T %a, %b".to_owned()),
            ("i128", "%r = fptosi T %a to i128".to_owned()),
            ("i128", "%r = fptoui T %a to i128".to_owned()),
        ]);
        let text = case(ty, &FLOATS, &operations).replace("%q) {", "%q) minsize optsize {");
        for target in TARGETS {
            assert_agrees(target, "", &text);
        }
    }
}

#[test]
fn atomic_routines() {
    let updates = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "umin"];
    let mut operations: Vec<_> =
        updates.map(|op| ("T", format!("%r = atomicrmw {op} ptr %p, T %b seq_cst"))).into();
    operations.extend([
        ("T", "store atomic T %b, ptr %p seq_cst, align 16\n%r = load atomic T, ptr %q acquire, align 16".to_owned()),
        ("i1", "%c = cmpxchg ptr %p, T %b, T 5 seq_cst seq_cst\n%r = extractvalue { T, i1 } %c, 1".to_owned()),
    ]);
    let machines = [
        (X86_32, ""),
        (X86_64, ""),
        (Aarch64, "-mattr=+outline-atomics"),
        (Riscv64, "-mattr=-a,-zaamo,-zalrsc"),
        (Riscv64, "-mattr=-a,-zaamo,-zalrsc,+forced-atomics"),
    ];
    for ty in ["i8", "i32", "i128"] {
        let text = case(ty, &["7", "-3"], &operations);
        for (target, flags) in machines {
            assert_agrees(target, flags, &text);
        }
    }
}
