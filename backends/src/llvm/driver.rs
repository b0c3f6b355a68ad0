//! A C program that makes a case's calls, and says where they differ from the interpreter's.
//!
//! Narrow integers are passed as whole registers, with junk where the convention allows it. Where
//! that is comes from [`DefinedBits`], so the program gives and demands what the harness does.

use phidiff_ir::{Call, EntityRef, Extension, FuncId, Scalar, Signature, Type};
use phidiff_machine::{DefinedBits, c_can_call};
use phidiff_oracle::{
    GLOBALS_BASE, LaneValue, Object, Reference, Run, RunValue, declared_result, is_library_function,
};

use super::target::{LlvmTarget, Runner};

/// The bit just above each narrow width is set, since that is the one that a wrong shift lets in.
const JUNK: u64 = 0x5ca1_ab1f_dead_bfef;

/// `None` if C cannot stand in for one of the case's declared functions, or no call returns.
pub fn write(reference: &Reference) -> Option<String> {
    let (module, target) = (&reference.case.module, reference.target);
    // After a trap there is nothing left to compare with.
    let calls = reference.conclusive().filter(|(_, _, run)| run.observation.memory.is_some());
    let driver = Driver { reference, calls: calls.map(|(_, call, run)| (call, run)).collect() };
    driver.calls.first()?;
    let mut text = format!("{}\n", include_str!("driver.c"));
    for (id, function) in &module.functions {
        if c_can_call(target, &function.signature) {
            text += &format!(
                "{} __asm__(\"{}\");\n",
                prototype(id, &function.signature),
                function.name
            );
        }
    }
    for (id, function) in module.functions.iter().filter(|(_, it)| it.body.is_none()) {
        if !is_library_function(&function.name) {
            text +=
                &c_can_call(target, &function.signature).then(|| driver.declared_function(id))?;
        }
    }
    text += &driver.main();
    let is_foreign = matches!(LlvmTarget::of(target).runner, Some(Runner::Qemu { .. }));
    Some(if is_foreign { format!("{text}\n{}", include_str!("freestanding.c")) } else { text })
}

fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::FLOAT => "float",
        Type::DOUBLE => "double",
        Type::I64 => "u64",
        Type::Scalar(Scalar::Int(_) | Scalar::Ptr(_)) => "unsigned long",
        Type::Vector(..) | Type::Aggregate(_) => "vector",
    }
}

fn c_name(function: FuncId) -> String {
    format!("function{}", function.index())
}

fn prototype(function: FuncId, signature: &Signature) -> String {
    let params = signature.params.iter().zip(0..).map(|(it, n)| format!("{} a{n}", c_type(it.ty)));
    let params = params.reduce(|list, next| format!("{list}, {next}"));
    let result = signature.result.as_ref().map_or("void", |result| c_type(result.ty));
    format!("{result} {}({})", c_name(function), params.as_deref().unwrap_or("void"))
}

fn low_bits(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

struct Driver<'a> {
    reference: &'a Reference<'a>,
    calls: Vec<(&'a Call, &'a Run)>,
}

/// An argument or a result, as the convention passes it.
#[derive(Clone, Copy)]
struct Passed {
    ty: Type,
    bits: DefinedBits,
}

impl Driver<'_> {
    /// One of a function's arguments, or else its result if it has one.
    fn passed(&self, function: FuncId, argument: Option<usize>) -> Option<Passed> {
        let signature = &self.reference.case.module.functions[function].signature;
        let param =
            argument.map_or(signature.result.as_ref(), |index| signature.params.get(index))?;
        Some(Passed {
            ty: param.ty,
            bits: DefinedBits::of(self.reference.target, signature, argument)?,
        })
    }

    fn params(&self, function: FuncId) -> impl Iterator<Item = Passed> {
        (0..).map_while(move |index| self.passed(function, Some(index)))
    }

    fn width(&self, ty: Type) -> u32 {
        self.reference.target.scalar_bits(ty.element())
    }

    /// Calls to declared functions are numbered through all of the case's calls.
    fn declared_function(&self, id: FuncId) -> String {
        let Reference { case, target, .. } = self.reference;
        let function = &case.module.functions[id];
        let mut text =
            format!("\n{} {{\n  switch (outside_calls++) {{\n", prototype(id, &function.signature));
        let made = self
            .calls
            .iter()
            .flat_map(|(_, run)| run.observation.declared_calls.iter().enumerate());
        for (number, (ordinal, call)) in made.enumerate().filter(|(_, it)| it.1.function == id) {
            text += &format!("  case {number}:\n");
            for (index, (arg, param)) in call.args.iter().zip(self.params(id)).enumerate() {
                let what = format!("argument {index} of @{}", function.name);
                text += &self.check_value(&what, &format!("a{index}"), arg, param);
            }
            let result = self.passed(id, None).map(|result| {
                let lanes = declared_result(case.noise, ordinal, result.ty, *target);
                format!(" {}", self.value(result, lanes.map(LaneValue::Known).collect()))
            });
            text += &format!("    return{};\n", result.unwrap_or_default());
        }
        text + &format!(
            "  }}\n  say(\"an unexpected call of @{}\\n\"), wrong = 1;\n}}\n",
            function.name
        )
    }

    fn main(&self) -> String {
        let size = self.reference.map.size();
        let has_memory = !self.reference.case.module.globals.is_empty();
        let each_byte = format!("for (int i = 0; i < {size}; i++)");
        let mut text = String::from("\n");
        if has_memory {
            text += "char first_byte __attribute__((section(\".globals\"))) = 0xa5;\n";
            text += &format!("static unsigned char *const memory = (void *){GLOBALS_BASE:#x};\n");
            text += &format!("static unsigned char initial[{size}];\n\n");
        }
        text += "int main(void) {\n";
        if has_memory {
            text += &format!("  {each_byte} initial[i] = memory[i];\n");
        }
        let mut outside_calls = 0;
        for (call, run) in &self.calls {
            outside_calls += run.observation.declared_calls.len();
            text += &format!("  {{\n{}", self.call(call, run));
            text += &format!("    check(\"outside calls\", outside_calls, {outside_calls}, -1);\n");
            if has_memory {
                text += &self.check_changes(run);
                let unchanged =
                    "check(\"a byte that should not change\", memory[i], initial[i], -1)";
                text += &format!("    {each_byte} {unchanged}, memory[i] = initial[i];\n");
            }
            text += "  }\n";
        }
        text + "  if (!wrong) say(\"the result, the memory and the calls are right\\n\");\n  return wrong;\n}\n"
    }

    fn call(&self, call: &Call, run: &Run) -> String {
        let args = self.params(call.function).zip(&call.args).map(|(param, arg)| {
            let resolve = |lane| self.reference.map.resolve(lane, self.width(arg.ty));
            self.value(param, arg.lanes.iter().copied().map(resolve).collect())
        });
        let made = format!("{}({})", c_name(call.function), args.collect::<Vec<_>>().join(", "));
        match self.passed(call.function, None).zip(run.observation.result()) {
            Some((param, result)) => {
                // Only the result's own bits are checked, not their extension.
                let param = Passed {
                    bits: DefinedBits { demanded: self.width(param.ty), ..param.bits },
                    ..param
                };
                let checks = self.check_value("the result", "result", result, param);
                format!("    {} result = {made};\n{checks}", c_type(param.ty))
            }
            None => format!("    {made};\n"),
        }
    }

    /// A C expression for an argument or a result.
    fn value(&self, param: Passed, lanes: Vec<LaneValue>) -> String {
        let bits = |lane: &LaneValue| {
            lane.bits().unwrap_or(JUNK.into()) as u64 & low_bits(self.width(param.ty))
        };
        match (param.ty, &lanes[..]) {
            (_, [LaneValue::Address { object: Object::Function(id), bits }]) => {
                format!("(unsigned long){} + {}", c_name(*id), *bits as i64)
            }
            (Type::FLOAT, [lane]) => format!("FLOAT({:#x})", bits(lane)),
            (Type::DOUBLE, [lane]) => format!("DOUBLE({:#x})", bits(lane)),
            (_, [lane]) => {
                let (bits, defined) = self.extend(param, bits(lane), param.bits.given);
                format!("{:#x}", bits | JUNK & !defined)
            }
            _ => {
                let (order, mut bytes) = (self.reference.target.byte_order(), [0; 16]);
                for (lane, bytes) in lanes.iter().zip(bytes.chunks_mut(16 / lanes.len())) {
                    order.write(bits(lane).into(), bytes);
                }
                format!(
                    "(vector){{{:#x}, {:#x}}}",
                    order.read(&bytes[..8]),
                    order.read(&bytes[8..])
                )
            }
        }
    }

    /// A lane as its attribute extends it to `defined` bits, and the mask of those.
    fn extend(&self, param: Passed, bits: u64, defined: u32) -> (u64, u64) {
        let spare = 64 - self.width(param.ty);
        let extended = match param.bits.extension {
            Extension::Zero => bits,
            Extension::Sign => ((bits << spare) as i64 >> spare) as u64,
        };
        (extended & low_bits(defined), low_bits(defined))
    }

    fn check_value(
        &self,
        what: &str,
        variable: &str,
        expected: &RunValue,
        param: Passed,
    ) -> String {
        if let [LaneValue::Address { object: Object::Function(_), .. }] = expected.lanes[..] {
            let address = self.value(param, expected.lanes.to_vec());
            return format!("    check(\"{what}\", {variable}, {address}, -1);\n");
        }
        let lanes = expected.lanes.iter().enumerate().filter(|(_, lane)| lane.is_compared());
        let checks = lanes.map(|(index, lane)| {
            let size = 16 / expected.lanes.len();
            let (what, actual) = match expected.ty {
                Type::Scalar(_) => {
                    (what.to_owned(), format!("bits(&{variable}, sizeof {variable})"))
                }
                _ => (
                    format!("lane {index} of {what}"),
                    format!("bits((char *)&{variable} + {}, {size})", index * size),
                ),
            };
            match lane.bits().map(|bits| self.extend(param, bits as u64, param.bits.demanded)) {
                Some((bits, mask)) => {
                    format!("    check(\"{what}\", {actual}, {bits:#x}, {mask:#x});\n")
                }
                None => check_nan(&what, &actual, expected.ty.element()),
            }
        });
        checks.collect()
    }

    /// Checks each byte that the call changes or leaves unknown, and then puts it back.
    fn check_changes(&self, run: &Run) -> String {
        let Reference { case, map, initial_memory, .. } = self.reference;
        let Some(memory) = &run.observation.memory else { return String::new() };
        let mut text = String::new();
        for (id, global) in &case.module.globals {
            for (offset, address) in map.range(id).enumerate() {
                let (byte, at) = (memory.byte(address), address - GLOBALS_BASE);
                let what = format!("@{} + {offset}", global.name);
                if let Some(ty) = memory.nan_at(address) {
                    let size = self.width(ty.into()) / 8;
                    text += &check_nan(&what, &format!("bits(memory + {at}, {size})"), ty);
                }
                if byte != initial_memory.byte(address) || byte.known != u8::MAX {
                    let (bits, known) = (byte.bits, byte.known);
                    let check = format!("check(\"{what}\", memory[{at}], {bits:#x}, {known:#x})");
                    text += &format!("    {check}, memory[{at}] = initial[{at}];\n");
                }
            }
        }
        text
    }
}

fn check_nan(what: &str, actual: &str, ty: Scalar) -> String {
    let infinity = match ty {
        Scalar::FLOAT => f32::INFINITY.to_bits().into(),
        _ => f64::INFINITY.to_bits(),
    };
    format!("    check_nan(\"{what}, a NaN\", {actual}, {infinity:#x});\n")
}
