//! Puts a failed step, or wrong memory, into words.

use phidiff_ir::{EntityRef, FuncId, Scalar};
use phidiff_oracle::{
    ByteValue, DeclaredCall, GLOBALS_BASE, Holder, LaneValue, MemoryImage, Reference, Run,
    RunValue, ShownLane, StackAddress, VisibleWord,
};

use crate::address_space::{Exit, pages_of};
use crate::exec::harness::step::{Expected, FailedStep, Found, HarnessStep, SlotRole};
use crate::exec::{Cause, Fault};
use crate::library::LIBRARY;
use crate::loader::Image;
use crate::targets::x86::X87;
use crate::targets::{CodeAt, Isa, Slot};
use crate::{Aspect, Difference, Verdict};

/// A call that went wrong, and how it was meant to run.
#[derive(Clone, Copy)]
pub struct FailedCall<'a> {
    pub isa: &'a Isa,
    pub reference: &'a Reference<'a>,
    pub image: &'a Image,
    pub call: usize,
    pub run: &'a Run,
}

/// What the code was heading for when a step failed.
#[derive(Clone, Copy)]
enum NextEvent<'a> {
    /// A call to a declared function and its number, from 1.
    Declared(&'a DeclaredCall, usize),
    End,
}

impl FailedCall<'_> {
    /// `steps` are the call's own, up to and including the one that failed.
    pub fn failed_step(&self, steps: &[HarnessStep], failure: FailedStep) -> Verdict {
        let answered = steps
            .iter()
            .rev()
            .skip(1)
            .filter(|step| matches!(step, HarnessStep::Leave { .. }))
            .count();
        let declared = self.run.observation.declared_calls.get(answered);
        let next = declared.map_or(NextEvent::End, |call| NextEvent::Declared(call, answered + 1));
        if let Some(HarnessStep::ExpectVisible(word)) = steps.last() {
            return self.wrong_word(*word, failure.found, next);
        }
        let actual = match failure.found {
            Found::Fault(fault) => return self.fault(fault, failure.pc, next),
            Found::Value(actual) => actual,
        };
        match steps[steps.len() - 1] {
            HarnessStep::Expect { slot, bits, value, role } => {
                let expected = match value {
                    Expected::Bits(bits) => LaneValue::Known(bits.into()),
                    Expected::Nan => LaneValue::SomeNan,
                };
                self.wrong_slot(SlotCheck { slot, bits, expected, role }, actual, next)
            }
            HarnessStep::ExpectIntact { start, .. } => self.differs(
                Aspect::CallerStack,
                format!(
                    "the caller's stack, {} bytes above the arguments",
                    actual.wrapping_sub(start.into())
                ),
                "no change",
                "a write",
            ),
            HarnessStep::ExpectBarriers(least) => self.differs(
                Aspect::Barrier,
                format!("the barriers (mfence, xchg or lock) before {}", self.name_event(next)),
                format!("{least}, one for each seq_cst store and fence"),
                actual,
            ),
            HarnessStep::Locate { address, .. } => self.wrong_address(address, actual, next),
            _ => self.wrong_exit(actual, next),
        }
    }

    fn differs(
        &self,
        aspect: Aspect,
        place: impl ToString,
        expected: impl ToString,
        actual: impl ToString,
    ) -> Verdict {
        let (place, expected, actual) =
            (place.to_string(), expected.to_string(), actual.to_string());
        Verdict::Differs(Box::new(Difference { call: self.call, aspect, place, expected, actual }))
    }

    fn name(&self, function: FuncId) -> &str {
        &self.reference.case.module.functions[function].name
    }

    fn name_event(&self, next: NextEvent) -> String {
        match next {
            NextEvent::Declared(call, number) => {
                format!("outside call {number}, to @{}", self.name(call.function))
            }
            NextEvent::End if self.run.observation.memory.is_none() => "the trap".to_owned(),
            NextEvent::End => "the return".to_owned(),
        }
    }

    fn expected_event(&self, next: NextEvent) -> String {
        match next {
            NextEvent::Declared(call, _) => format!("a call to @{}", self.name(call.function)),
            NextEvent::End if self.run.observation.memory.is_none() => "a trap".to_owned(),
            NextEvent::End => "a return".to_owned(),
        }
    }

    fn wrong_exit(&self, exit: u64, next: NextEvent) -> Verdict {
        let functions = &self.reference.case.module.functions;
        let (aspect, actual) = match (Exit::at(exit), next) {
            (Some(Exit::Declared(index)), _) if index < functions.len() => {
                (Aspect::OutsideCall, format!("a call to @{}", self.name(FuncId::new(index))))
            }
            (Some(Exit::Return), NextEvent::Declared(..)) => {
                (Aspect::OutsideCall, "a return".to_owned())
            }
            (Some(Exit::Return), NextEvent::End) => (Aspect::Fault, "a return".to_owned()),
            _ => return self.fault(Cause::Fetch.into(), exit, next),
        };
        let answered = match next {
            NextEvent::Declared(_, number) => number - 1,
            NextEvent::End => self.run.observation.declared_calls.len(),
        };
        let place = match answered {
            0 => "what the function does first".to_owned(),
            _ => format!("what follows outside call {answered}"),
        };
        self.differs(aspect, place, self.expected_event(next), actual)
    }

    fn wrong_slot(&self, check: SlotCheck, actual: u64, next: NextEvent) -> Verdict {
        let expected = check.expected.bits().unwrap_or_default() as u64;
        let at = self.name_event(next);
        let hex = |aspect, place: String| {
            self.differs(aspect, place, format!("{expected:#x}"), format!("{actual:#x}"))
        };
        match check.role {
            SlotRole::Lane { argument, lane } => {
                let (aspect, whole, value) = self.value(argument, next);
                let ty = value.map_or(Scalar::Int(check.bits.into()), |value| value.ty.element());
                let is_vector = value.is_some_and(|value| value.ty.is_vector());
                let place = if is_vector { format!("lane {lane} of {whole}") } else { whole };
                let actual = LaneValue::Known(actual.into());
                self.differs(aspect, place, shown(ty, check.expected), shown(ty, actual))
            }
            SlotRole::Extension { argument } => {
                let whole = self.value(argument, next).1;
                hex(Aspect::Extension, format!("the extension to {} bits of {whole}", check.bits))
            }
            SlotRole::NanBox { argument } => {
                let whole = self.value(argument, next).1;
                hex(Aspect::Extension, format!("the NaN box (the upper 32 bits) of {whole}"))
            }
            SlotRole::PreservedRegister => hex(
                Aspect::PreservedRegister,
                format!("the preserved register {}", self.register(check.slot)),
            ),
            SlotRole::ReservedRegister => hex(
                Aspect::PreservedRegister,
                format!("the reserved register {} at {at}", self.register(check.slot)),
            ),
            SlotRole::StackPointer => {
                hex(Aspect::StackPointer, format!("the stack pointer after {at}"))
            }
            SlotRole::StackAlignment => self.differs(
                Aspect::StackPointer,
                format!("the stack's alignment at {at}"),
                format!("{} bytes", self.isa.stack_align),
                format!("{} bytes", 1 << actual.wrapping_sub(expected).trailing_zeros()),
            ),
            SlotRole::X87Depth if actual == u64::from(X87::BROKEN) => self.differs(
                Aspect::X87Stack,
                format!("the depth of the x87 stack at {at}"),
                expected,
                "an overflow or underflow",
            ),
            SlotRole::X87Depth => self.differs(
                Aspect::X87Stack,
                format!("the depth of the x87 stack at {at}"),
                expected,
                actual,
            ),
            SlotRole::X87Rounding => self.differs(
                Aspect::X87Rounding,
                "the result in st(0)",
                "a value that is rounded to its type",
                "one with more range or precision",
            ),
            SlotRole::Modes => {
                hex(Aspect::PreservedRegister, format!("{} at {at}", self.isa.modes.name))
            }
        }
    }

    /// The result or an argument: its aspect, its name and what it should be.
    fn value<'v>(
        &'v self,
        argument: Option<u16>,
        next: NextEvent<'v>,
    ) -> (Aspect, String, Option<&'v RunValue>) {
        match (argument.map(usize::from), next) {
            (Some(index), NextEvent::Declared(call, _)) => {
                let name = format!("argument {} of {}", index + 1, self.name_event(next));
                (Aspect::OutsideCall, name, call.args.get(index))
            }
            _ => (Aspect::Result, "the result".to_owned(), self.run.observation.result()),
        }
    }

    fn register(&self, slot: Slot) -> String {
        match slot {
            Slot::Int(register) => self.isa.int_names[usize::from(register)].to_owned(),
            Slot::Vector { register, .. } => format!("{}{register}", self.isa.vectors.1),
            _ => format!("{slot:?}"),
        }
    }

    fn fault(&self, Fault { cause, page }: Fault, pc: u64, next: NextEvent) -> Verdict {
        if let Some(verdict) = self.beyond_limits(cause, page, pc) {
            return verdict;
        }
        let at = self.location(pc);
        let map = &self.reference.map;
        let constant = map.isolated().iter().find(|it| pages_of(map.range(**it)).contains(&page));
        if let (Cause::Write, Some(constant)) = (cause, constant) {
            let place =
                format!("the constant @{}", self.reference.case.module.globals[*constant].name);
            return self.differs(Aspect::ConstantWrite, place, "no write", format!("one by {at}"));
        }
        let is_trap = (self.isa.instructions.is_trap)(self.image.instructions_at(pc));
        let (aspect, actual) = match cause {
            Cause::Read => (Aspect::Fault, format!("a bad read in the page at {page:#x} by {at}")),
            Cause::Write => {
                (Aspect::Fault, format!("a bad write in the page at {page:#x} by {at}"))
            }
            Cause::Fetch => (Aspect::Fault, format!("a jump to {pc:#x}, where there is no code")),
            Cause::Protection if (self.isa.instructions.needs_alignment)(self.code_at(pc)) => {
                (Aspect::Fault, format!("a misaligned operand in {at}"))
            }
            Cause::Protection => (Aspect::Fault, format!("a protection fault in {at}")),
            Cause::Division => (Aspect::Fault, format!("a division error in {at}")),
            Cause::Instruction if is_trap => (Aspect::Fault, format!("a trap in {at}")),
            Cause::Instruction | Cause::Unfit => {
                (Aspect::Fault, format!("an illegal instruction in {at}"))
            }
            Cause::SystemCall => (Aspect::Fault, "a system call".to_owned()),
            Cause::SmashedStack => (Aspect::Fault, "a failed stack protector check".to_owned()),

            Cause::Runaway => (
                Aspect::Runaway,
                format!("no end, where the interpreter stops at step {}", self.run.steps),
            ),
            Cause::X87InUse => {
                let place = format!("the x87 stack at the call to {at}");
                return self.differs(Aspect::X87Stack, place, "no values", "some left behind");
            }
            Cause::ChangedModes => {
                let place = format!("{} at a library call", self.isa.modes.name);
                let actual = format!("a change before the call to {at}");
                return self.differs(Aspect::PreservedRegister, place, "no change", actual);
            }
            Cause::MisalignedStack => {
                let call = if Exit::at(pc).is_some() { "the call to " } else { "" };
                let place = format!("the stack's alignment at {call}{at}");
                return self.differs(
                    Aspect::StackPointer,
                    place,
                    format!("{} bytes", self.isa.stack_align),
                    "less",
                );
            }
            Cause::Overlap => {
                let place = format!("the ranges passed to {at}");
                return self.differs(Aspect::Overlap, place, "no overlap", "a partial one");
            }
        };
        self.differs(aspect, "the run", self.expected_event(next), actual)
    }

    pub(super) fn code_at(&self, pc: u64) -> CodeAt<'_> {
        self.isa.code_at(self.image.instructions_at(pc), pc)
    }

    /// Names the instruction or library function at `pc`.
    pub(super) fn location(&self, pc: u64) -> String {
        if let Some(Exit::Library(index)) = Exit::at(pc)
            && let Some(routine) = LIBRARY.get(index)
        {
            return format!("`{}`", routine.name);
        }
        let starts = self.image.functions.iter().filter_map(|(id, start)| Some(((*start)?, id)));
        let function =
            starts.filter(|(start, _)| self.image.text().contains(start) && *start <= pc).max();
        let code = self.code_at(pc);
        let Some((start, function)) = function.filter(|_| !code.bytes.is_empty()) else {
            return format!("the code at {pc:#x}");
        };
        let instruction = (self.isa.instructions.show)(code);
        format!("{instruction} at @{}+{:#x}", self.name(function), pc - start)
    }

    fn wrong_word(&self, word: VisibleWord, found: Found, next: NextEvent) -> Verdict {
        let (shift, actual) = match found {
            Found::Value(bits) => {
                let shift = ((bits ^ word.bits) & word.known).trailing_zeros() & !7;
                (shift, format!("{:#04x}", (bits >> shift) as u8))
            }
            Found::Fault(_) => (word.known.trailing_zeros() & !7, "no memory there".to_owned()),
        };
        let place = self.visible_byte(word.object, word.offset + shift / 8, next);
        let byte =
            ByteValue { bits: (word.bits >> shift) as u8, known: (word.known >> shift) as u8 };
        let place = format!("{place} at {}", self.name_event(next));
        self.differs(Aspect::MemoryAtCall, place, shown_byte(byte), actual)
    }

    fn wrong_address(&self, address: StackAddress, start: u64, next: NextEvent) -> Verdict {
        let holder = match address.holder {
            Holder::Argument(index) => format!("argument {}", index + 1),
            Holder::Memory { object, offset } => self.visible_byte(object, offset, next),
        };
        let place =
            format!("the stack object whose address is in {holder} at {}", self.name_event(next));
        if !address.is_new {
            let expected = "the one that escaped before";
            return self.differs(Aspect::MemoryAtCall, place, expected, format!("{start:#x}"));
        }
        let [expected, actual] =
            [address.align.into(), 1u64 << start.trailing_zeros()].map(|it| format!("{it} bytes"));
        self.differs(Aspect::StackPointer, format!("the alignment of {place}"), expected, actual)
    }

    fn visible_byte(&self, object: Option<u8>, offset: u32, next: NextEvent) -> String {
        let (Some(object), NextEvent::Declared(call, _)) = (object, next) else {
            return self.global_byte(GLOBALS_BASE + u64::from(offset));
        };
        match call.addresses.iter().find(|address| address.object == object) {
            Some(StackAddress { holder: Holder::Argument(index), offset: pointer, .. }) => {
                let offset = i64::from(offset) - i64::from(*pointer);
                format!("the byte at offset {offset} from argument {}", index + 1)
            }
            _ => format!("byte {offset} of a stack object whose address has escaped"),
        }
    }

    fn global_byte(&self, address: u64) -> String {
        let Some((global, offset)) = self.reference.map.nearest(address) else {
            return format!("the byte at {address:#x}");
        };
        let name = &self.reference.case.module.globals[global].name;
        if self.reference.map.range(global).contains(&address) {
            format!("byte {offset} of @{name}")
        } else {
            format!("the padding at offset {offset} from @{name}")
        }
    }

    /// Describes the wrong byte or NaN at `address`.
    pub fn wrong_memory(&self, expected: &MemoryImage, actual: &[u8], address: u64) -> Verdict {
        if let Some(reason) = self.deleted_global_at(address) {
            return Verdict::Withheld(reason);
        }
        let actual = &actual[(address - GLOBALS_BASE) as usize..];
        let place = self.global_byte(address);
        if let Some(ty) = expected.nan_at(address) {
            let size = self.isa.target.scalar_bits(ty) as usize / 8;
            let bits = self.isa.target.byte_order().read(&actual[..size]);
            let place = format!("the {ty} at {place}");
            return self.differs(Aspect::Memory, place, "nan", shown(ty, LaneValue::Known(bits)));
        }
        let expected = shown_byte(expected.byte(address));
        self.differs(Aspect::Memory, place, expected, format!("{:#04x}", actual[0]))
    }
}

fn shown_byte(ByteValue { bits, known }: ByteValue) -> String {
    match known {
        0xff => format!("{bits:#04x}"),
        _ => format!("{bits:#04x} in the bits {known:#04x}"),
    }
}

/// The fields of a [`HarnessStep::Expect`].
struct SlotCheck {
    slot: Slot,
    bits: u8,
    expected: LaneValue,
    role: SlotRole,
}

/// A lane as IR writes it, and in hexadecimal too where that tells more.
fn shown(ty: Scalar, lane: LaneValue) -> String {
    let text = ShownLane(ty, lane);
    match lane.bits() {
        Some(bits) if ty.is_int() && bits > 9 => format!("{text} ({bits:#x})"),
        _ => text.to_string(),
    }
}
