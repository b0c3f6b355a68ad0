//! A C program that makes a case's calls, and says where they differ from the interpreter's.
//!
//! Narrow integers are passed as whole registers, with junk where the convention allows it.

use phidiff_ir::{Call, EntityRef, Extension, FuncId, Param, Scalar, Signature, Target, Type};
use phidiff_oracle::{
    GLOBALS_BASE, LaneValue, Object, Reference, Run, RunValue, is_library_function, outside_result,
};

use super::reproducer::c_can_call;

/// The bit just above each narrow width is set, since that is the one that a wrong shift lets in.
const JUNK: u64 = 0x5ca1_ab1f_dead_bfef;

/// `None` if C cannot stand in for one of the case's outside functions, or no call returns.
pub fn write(reference: &Reference) -> Option<String> {
    let (module, target) = (&reference.case.module, reference.target);
    // After a trap there is nothing left to compare with.
    let calls = reference.conclusive().filter(|(_, _, run)| run.outcome.memory.is_some());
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
                &c_can_call(target, &function.signature).then(|| driver.outside_function(id))?;
        }
    }
    text += &driver.main();
    let is_foreign = matches!(target, Target::Aarch64 | Target::Riscv64);
    Some(if is_foreign { format!("{text}\n{}", include_str!("freestanding.c")) } else { text })
}

fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::FLOAT => "float",
        Type::DOUBLE => "double",
        Type::I64 => "u64",
        Type::Scalar(_) => "unsigned long",
        _ => "vector",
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

impl Driver<'_> {
    fn width(&self, ty: Type) -> u32 {
        self.reference.target.scalar_bits(ty.element())
    }

    /// Outside calls are numbered through all of the case's calls.
    fn outside_function(&self, id: FuncId) -> String {
        let Reference { case, target, .. } = self.reference;
        let function = &case.module.functions[id];
        let mut text =
            format!("\n{} {{\n  switch (outside_calls++) {{\n", prototype(id, &function.signature));
        let made =
            self.calls.iter().flat_map(|(_, run)| run.outcome.outside_calls.iter().enumerate());
        for (number, (ordinal, call)) in made.enumerate().filter(|(_, it)| it.1.function == id) {
            text += &format!("  case {number}:\n");
            for (index, (arg, param)) in
                call.args.iter().zip(&function.signature.params).enumerate()
            {
                let what = format!("argument {index} of @{}", function.name);
                // aarch64 stores an argument that gets no register at its own width.
                let is_stored = *target == Target::Aarch64 && index >= 8;
                let passed = low_bits(if is_stored { self.width(param.ty).max(8) } else { 64 });
                text += &self.check_value(&what, &format!("a{index}"), arg, param, passed);
            }
            let result = function.signature.result.as_ref().map(|result| {
                let lanes = outside_result(case.noise, ordinal, result.ty, *target);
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
            outside_calls += run.outcome.outside_calls.len();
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
        let signature = &self.reference.case.module.functions[call.function].signature;
        let args = signature.params.iter().zip(&call.args).map(|(param, arg)| {
            let resolve = |lane| self.reference.map.resolve(lane, self.width(arg.ty));
            self.value(param, arg.lanes.iter().copied().map(resolve).collect())
        });
        let made = format!("{}({})", c_name(call.function), args.collect::<Vec<_>>().join(", "));
        match signature.result.as_ref().zip(run.outcome.result()) {
            Some((param, result)) => {
                let param = Param { extension: None, ..param.clone() };
                let checks = self.check_value("the result", "result", result, &param, u64::MAX);
                format!("    {} result = {made};\n{checks}", c_type(param.ty))
            }
            None => format!("    {made};\n"),
        }
    }

    /// A C expression for an argument or a result.
    fn value(&self, param: &Param, lanes: Vec<LaneValue>) -> String {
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
                let (bits, mut defined) = self.extend(param, bits(lane));
                // AAPCS64 has the caller extend a plain `i1` to a byte.
                if self.reference.target == Target::Aarch64 && param.ty == Type::I1 {
                    defined |= low_bits(8);
                }
                format!("{:#x}", bits | JUNK & !defined)
            }
            _ => {
                let stride = 128 / lanes.len();
                let all = lanes.iter().rfold(0, |all, lane| all << stride | u128::from(bits(lane)));
                format!("(vector){{{:#x}, {:#x}}}", all as u64, all >> 64)
            }
        }
    }

    /// A scalar as its attribute extends it, and the bits that are then defined.
    fn extend(&self, param: &Param, bits: u64) -> (u64, u64) {
        let width = self.width(param.ty);
        let extended = if self.reference.target == Target::Riscv64 { 64 } else { width.max(32) };
        match param.extension {
            None => (bits, low_bits(width)),
            Some(Extension::Zero) => (bits, low_bits(extended)),
            Some(Extension::Sign) => {
                let signed = (bits << (64 - width)) as i64 >> (64 - width);
                (signed as u64 & low_bits(extended), low_bits(extended))
            }
        }
    }

    fn check_value(
        &self,
        what: &str,
        variable: &str,
        expected: &RunValue,
        param: &Param,
        passed_bits: u64,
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
            match lane.bits().map(|bits| self.extend(param, bits as u64)) {
                Some((bits, mask)) => {
                    let mask = mask & passed_bits;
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
        let Some(memory) = &run.outcome.memory else { return String::new() };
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
