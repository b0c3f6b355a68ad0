//! A finding as a file for `clif-util test`.

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::Function;
use phidiff_ir::{Case, Constant, Lane, Target};
use phidiff_oracle::Reference;

use super::flags::{IsaFlags, architecture};
use super::{standalone, translate};

/// A run test whose expected value is the interpreter's, or else a test that only compiles.
pub fn text(case: &Case, reference: &Reference, settings: &IsaFlags) -> Option<String> {
    let target = reference.target;
    let direct = run_line(reference).map(|line| (case.clone(), line));
    let runnable = direct.or_else(|| {
        let closed = standalone::close(reference)?;
        let line = run_line(&Reference::new(&closed, target).ok()?)?;
        line.ends_with("== 1").then_some((closed, line))
    });
    let mut text = match runnable {
        Some(_) => "test run\n".to_owned(),
        None => {
            "; A run test cannot hold this case's addresses or trap.\ntest compile\n".to_owned()
        }
    };
    text.extend(settings.shared.iter().map(|setting| format!("set {setting}\n")));
    text += &format!(
        "target {}\n",
        [&[architecture(target).to_string()], &settings.specific[..]].concat().join(" ")
    );

    let mut module = runnable.as_ref().map_or(case, |(case, _)| case).module.clone();
    let names = module.functions.values_mut().map(|function| &mut function.name);
    names
        .chain(module.globals.values_mut().map(|global| &mut global.name))
        .for_each(|name| *name = plain(name));
    for (id, body) in module.bodies() {
        let mut function = Function::new();
        translate::function(&module, id, body, target, &mut function).ok()?;
        text += &format!("\n{}", function.display());
    }
    Some(text + &runnable.map_or(String::new(), |(_, line)| line + "\n"))
}

/// A name as CLIF's reader takes it.
fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The `run` line of a case that needs nothing but its arguments, and has a known result.
fn run_line(reference: &Reference) -> Option<String> {
    let module = &reference.case.module;
    let is_closed = module.globals.is_empty() && module.bodies().count() == module.functions.len();
    let (_, call, run) = reference.conclusive().next().filter(|_| is_closed)?;
    let result = run
        .observation
        .result()
        .filter(|result| result.lanes.iter().all(|lane| lane.bits().is_some()))?;
    let show = |constant| data_value(constant, reference.target).map(|value| value.to_string());
    let args: Vec<_> = call.args.iter().map(show).collect::<Option<_>>()?;
    let result = result.to_constant(&reference.map);
    let name = plain(&module.functions[call.function].name);
    Some(format!("; run: %{name}({}) == {}", args.join(", "), show(&result)?))
}

fn data_value(constant: &Constant, target: Target) -> Option<DataValue> {
    let width = target.scalar_bits(constant.ty.element()).div_ceil(8) as usize;
    let mut bytes = Vec::new();
    for lane in &constant.lanes {
        let bits = match lane {
            Lane::Bits(bits) => *bits,
            Lane::Undef | Lane::Poison => 0,
            Lane::Address { .. } => return None,
        };
        bytes.extend(&bits.to_le_bytes()[..width]);
    }
    Some(DataValue::read_from_slice_le(&bytes, translate::clif_type(constant.ty)))
}
