//! Writes the steps for one call: the hostile start, the calls to declared functions, and every
//! check.

use phidiff_ir::{Call, FuncId, Param, SecondaryMap, Signature};
use phidiff_oracle::{
    DeclaredCall, Ending, Holder, LaneValue, Object, Reference, Run, RunValue, declared_result,
    harness_can_call,
};
use smallvec::SmallVec;

use super::budget::BlockBudget;
use super::noise::Noise;
use super::registers::{extend, low_bits};
use super::signals::Signals;
use super::step::{Expected, HarnessStep, SlotRole};
use crate::Abi;
use crate::address_space::{Exit, STACK, pages_of};
use crate::loader::Image;
use crate::targets::{Cursor, DefinedBits, Isa, Placement, Slot, members};

/// How much of its own stack the harness watches above the arguments.
const CALLER_STACK: u64 = 256;

/// Where a signature's values go.
#[derive(Clone)]
struct CallLayout {
    result: Option<Placement>,
    params: SmallVec<[Placement; 4]>,
    stack_bytes: u32,
}

impl CallLayout {
    fn new(isa: &Isa, abi: Abi, signature: &Signature) -> Self {
        let mut cursor = Cursor::new(isa, abi);
        let result = signature.result.as_ref().map(|result| (isa.result)(&mut cursor, result.ty));
        let params = signature.params.iter().map(|param| (isa.argument)(&mut cursor, param.ty));
        Self { result, params: params.collect(), stack_bytes: cursor.stack_bytes }
    }
}

/// The call needs a function that the compiled code does not have.
pub struct MissingFunction(pub FuncId);

pub struct Planner<'a> {
    isa: &'a Isa,
    reference: &'a Reference<'a>,
    image: &'a Image,
    /// Those of the functions that the calls enter, or that the code calls and does not define.
    layouts: SecondaryMap<FuncId, Option<CallLayout>>,
    budget: BlockBudget,
    reserved_ints: u32,
}

impl<'a> Planner<'a> {
    pub fn new(isa: &'a Isa, abi: Abi, reference: &'a Reference, image: &'a Image) -> Self {
        let module = &reference.case.module;
        let mut layouts = SecondaryMap::new();
        for (id, function) in &module.functions {
            if harness_can_call(isa.target, &function.signature) {
                layouts[id] = Some(CallLayout::new(isa, abi, &function.signature));
            }
        }
        let budget = BlockBudget::new(module, image.text_size);
        Self { isa, reference, image, layouts, budget, reserved_ints: abi.reserved_ints() }
    }

    /// Appends the steps that make `call` and hold it to `run`.
    pub fn plan(
        &self,
        call: &Call,
        run: &Run,
        noise: Noise,
        signals: Signals,
        steps: &mut Vec<HarnessStep>,
    ) -> Result<(), MissingFunction> {
        let mut plan = CallPlan { planner: self, isa: self.isa, noise, steps };
        let frame = plan.enter(call, self.budget.blocks(run), signals)?;
        let mut barriers = run.barriers.iter().peekable();
        let mut barriers_before = |ordinal| {
            std::iter::from_fn(|| barriers.next_if(|barrier| barrier.declared_calls <= ordinal))
                .count()
        };
        for (ordinal, declared) in run.observation.declared_calls.iter().enumerate() {
            plan.answer(declared, ordinal, barriers_before(ordinal))?;
        }
        match &run.observation.ending {
            Ending::Trapped => plan.steps.push(HarnessStep::RunToTrap),
            Ending::Returned(result) => {
                plan.finish(call.function, result.as_ref(), frame, barriers_before(usize::MAX))?;
            }
        }
        Ok(())
    }

    fn function(&self, id: FuncId) -> Result<(u32, &Signature, &CallLayout), MissingFunction> {
        let (address, layout) =
            self.image.functions[id].zip(self.layouts[id].as_ref()).ok_or(MissingFunction(id))?;
        Ok((address as u32, &self.reference.case.module.functions[id].signature, layout))
    }

    /// The bits of a lane on the machine, where functions have addresses too.
    fn bits_of(&self, lane: LaneValue) -> Option<u64> {
        match lane {
            LaneValue::Address { object: Object::Function(function), bits } => {
                Some(self.image.functions[function]?.wrapping_add(bits))
            }
            _ => lane.bits().map(|bits| bits as u64),
        }
    }
}

/// The harness's side of the stack.
#[derive(Clone, Copy)]
struct CallerFrame {
    stack_pointer: u64,
    /// The caller's own bytes, between the arguments and the values passed by address. Of those,
    /// the result comes first.
    watched: (u64, u64),
}

struct CallPlan<'a> {
    planner: &'a Planner<'a>,
    isa: &'a Isa,
    noise: Noise,
    steps: &'a mut Vec<HarnessStep>,
}

impl CallPlan<'_> {
    fn enter(
        &mut self,
        call: &Call,
        budget: u64,
        signals: Signals,
    ) -> Result<CallerFrame, MissingFunction> {
        let (entry, signature, layout) = self.planner.function(call.function)?;
        let frame = self.frame(layout);
        let stack_pointer = frame.stack_pointer as u32;
        self.steps.push(HarnessStep::Start {
            noise: self.noise,
            entry,
            stack_pointer,
            budget,
            signals,
        });
        if self.planner.reserved_ints != 0 {
            self.steps.push(HarnessStep::Reserve(self.planner.reserved_ints));
        }
        let map = &self.planner.reference.map;
        for pages in map.isolated().iter().map(|constant| pages_of(map.range(*constant))) {
            self.steps
                .push(HarnessStep::Protect { start: pages.start as u32, end: pages.end as u32 });
        }
        let mut next_pointee = frame.watched.1;
        let mut lend = |plan: &mut Self, placement: Placement| {
            if let Placement::Behind { pointer, .. } = placement {
                plan.write(pointer, plan.isa.word_bits(), next_pointee);
                plan.steps.push(HarnessStep::Point(next_pointee as u32));
                next_pointee += POINTEE_BYTES;
            }
        };
        layout.result.into_iter().for_each(|result| lend(self, result));
        for ((arg, param), placement) in call.args.iter().zip(&signature.params).zip(&layout.params)
        {
            lend(self, *placement);
            let width = self.isa.target.scalar_bits(param.ty.element());
            for (index, lane) in arg.lanes.iter().enumerate() {
                let lane = self.planner.reference.map.resolve(*lane, width);
                let bits = match (self.planner.bits_of(lane), lane) {
                    (None, LaneValue::Address { object: Object::Function(absent), .. }) => {
                        return Err(MissingFunction(absent));
                    }
                    (Some(bits), _) => bits,
                    (None, _) => self.undefined_bits(*placement, index),
                };
                self.give(param, *placement, index, bits, false);
            }
        }

        Ok(frame)
    }

    /// Aligns the arguments as promised, and to more only by chance.
    fn frame(&self, layout: &CallLayout) -> CallerFrame {
        let placements = layout.params.iter().chain(&layout.result);
        let lent = placements.filter(|placement| matches!(placement, Placement::Behind { .. }));
        let watched_end = STACK.end - lent.count() as u64 * POINTEE_BYTES;
        let lowest = watched_end - CALLER_STACK - u64::from(layout.stack_bytes);
        let arguments = (lowest & !63) - (self.noise.word(777) & (64 - self.isa.stack_align));
        CallerFrame {
            stack_pointer: arguments - u64::from(self.isa.pushed_bytes()),
            watched: (arguments + u64::from(layout.stack_bytes), watched_end),
        }
    }

    fn undefined_bits(&self, placement: Placement, lane: usize) -> u64 {
        let place = match placement.lane(0, 1) {
            Slot::Int(register) | Slot::Vector { register, .. } => register.into(),
            Slot::Stack(offset) => offset,
            _ => 0,
        };
        self.noise.word(20_000 + 131 * u64::from(place) + 8 * lane as u64)
    }

    fn answer(
        &mut self,
        call: &DeclaredCall,
        ordinal: usize,
        barriers: usize,
    ) -> Result<(), MissingFunction> {
        let (exit, signature, layout) = self.planner.function(call.function)?;
        self.steps.push(HarnessStep::RunTo { exit });
        let (bits, residue) = (self.isa.stack_align.ilog2(), self.isa.stack_residue());
        self.expect(Slot::Int(self.isa.stack_pointer), bits, residue, SlotRole::StackAlignment);
        self.expect_float_state(0);
        self.expect_reserved();
        let args = call.args.iter().zip(&signature.params).zip(&layout.params);
        for (index, ((arg, param), placement)) in args.enumerate() {
            self.follow(*placement);
            self.demand(param, *placement, arg, Some(index as u16));
        }
        self.expect_visible(call, layout);
        self.expect_barriers(barriers);
        layout.result.into_iter().for_each(|result| self.follow(result));
        self.steps.push(HarnessStep::Leave { argument_bytes: layout.stack_bytes });
        if let (Some(result), Some(placement)) = (&signature.result, layout.result) {
            let noise = self.planner.reference.case.noise;
            for (lane, bits) in
                declared_result(noise, ordinal, result.ty, self.isa.target).enumerate()
            {
                self.give(result, placement, lane, bits as u64, true);
            }
        }
        Ok(())
    }

    fn expect_visible(&mut self, call: &DeclaredCall, layout: &CallLayout) {
        for &address in &call.addresses {
            let slot = match address.holder {
                Holder::Argument(index) => layout.params[usize::from(index)].lane(0, 1),
                Holder::Memory { object, offset } => {
                    self.steps.push(HarnessStep::PointAt(object));
                    Slot::Pointee(offset)
                }
            };
            self.steps.push(HarnessStep::Locate { slot, address });
        }
        self.steps.extend(call.memory.iter().copied().map(HarnessStep::ExpectVisible));
    }

    fn finish(
        &mut self,
        function: FuncId,
        result: Option<&RunValue>,
        frame: CallerFrame,
        barriers: usize,
    ) -> Result<(), MissingFunction> {
        let (_, signature, layout) = self.planner.function(function)?;
        self.steps.push(HarnessStep::RunTo { exit: Exit::Return.address() as u32 });
        self.expect_preserved(frame);
        self.expect_reserved();
        self.expect_float_state(u64::from(layout.result == Some(Placement::Whole(Slot::X87Top))));
        if let (Some(value), Some(param), Some(placement)) =
            (result, &signature.result, layout.result)
        {
            self.steps.push(HarnessStep::Point(frame.watched.1 as u32));
            self.demand(param, placement, value, None);
        }
        self.steps.push(HarnessStep::Snapshot);
        self.expect_barriers(barriers);
        Ok(())
    }

    fn expect_preserved(&mut self, frame: CallerFrame) {
        let (isa, noise) = (self.isa, self.noise.registers(0));
        let popped = frame.stack_pointer + u64::from(isa.pushed_bytes());
        self.expect(Slot::Int(isa.stack_pointer), isa.word_bits(), popped, SlotRole::StackPointer);
        for register in members(isa.preserved_ints) {
            let value = noise.int(register);
            self.expect(Slot::Int(register), isa.word_bits(), value, SlotRole::PreservedRegister);
        }
        for register in members(isa.preserved_vectors) {
            let value = noise.vector(register) as u64;
            self.expect(Slot::vector(register), 64, value, SlotRole::PreservedRegister);
        }
        let (start, end) = frame.watched;
        self.steps.push(HarnessStep::ExpectIntact { start: start as u32, end: end as u32 });
    }

    fn expect_reserved(&mut self) {
        for register in members(self.planner.reserved_ints) {
            let (bits, value) = (self.isa.word_bits(), self.noise.registers(0).int(register));
            self.expect(Slot::Int(register), bits, value, SlotRole::ReservedRegister);
        }
    }

    fn expect_float_state(&mut self, x87_depth: u64) {
        if self.isa.has_x87 {
            self.expect(Slot::X87Depth, 8, x87_depth, SlotRole::X87Depth);
        }
        self.expect(Slot::Modes, 64, self.isa.modes.default, SlotRole::Modes);
    }

    fn expect_barriers(&mut self, count: usize) {
        if count > 0 && self.isa.needs_barriers {
            self.steps.push(HarnessStep::ExpectBarriers(count as u32));
        }
    }

    fn follow(&mut self, placement: Placement) {
        if let Placement::Behind { pointer, .. } = placement {
            self.steps.push(HarnessStep::Follow(pointer));
        }
    }

    /// Hands the code one lane of a value.
    fn give(
        &mut self,
        param: &Param,
        placement: Placement,
        lane: usize,
        bits: u64,
        is_result: bool,
    ) {
        let slot = placement.lane(lane, param.ty.lanes());
        let width = self.isa.target.scalar_bits(param.ty.element());
        let DefinedBits { extension, given, .. } =
            DefinedBits::in_slot(self.isa, param, slot, is_result);
        self.write(slot, given, extend(bits, width, extension));
    }

    /// Checks a value from the code: the result, or an argument.
    fn demand(
        &mut self,
        param: &Param,
        placement: Placement,
        value: &RunValue,
        argument: Option<u16>,
    ) {
        let element = param.ty.element();
        let width = self.isa.target.scalar_bits(element);
        for (index, lane) in value.lanes.iter().enumerate() {
            let slot = placement.lane(index, value.lanes.len());
            let role = SlotRole::Lane { argument, lane: index as u8 };
            let bits = self.planner.bits_of(*lane);
            let passes_x87 =
                |bits| slot == Slot::X87Top && LaneValue::SomeNan.allows(element, bits);
            if *lane == LaneValue::SomeNan || lane.bits().is_some_and(passes_x87) {
                self.steps.push(HarnessStep::Expect {
                    slot,
                    bits: width as u8,
                    value: Expected::Nan,
                    role,
                });
            } else if let Some(bits) = bits {
                self.expect(slot, width, bits, role);
                self.demand_extension(param, slot, bits, argument);
                if slot == Slot::X87Top {
                    self.expect(Slot::X87Excess(width as u8), 1, 0, SlotRole::X87Rounding);
                }
            }
            if let Some(upper) = self.isa.nan_box(slot, width).filter(|_| lane.is_compared()) {
                self.expect(upper, 32, u64::MAX, SlotRole::NanBox { argument });
            }
        }
    }

    fn demand_extension(&mut self, param: &Param, slot: Slot, bits: u64, argument: Option<u16>) {
        let width = self.isa.target.scalar_bits(param.ty.element());
        let DefinedBits { extension, demanded, .. } =
            DefinedBits::in_slot(self.isa, param, slot, argument.is_none());
        if width < demanded {
            let extended = extend(bits, width, extension);
            self.expect(slot, demanded, extended, SlotRole::Extension { argument });
        }
    }

    fn write(&mut self, slot: Slot, bits: u32, value: u64) {
        self.steps.push(HarnessStep::Write { slot, bits: bits as u8, value });
    }

    fn expect(&mut self, slot: Slot, bits: u32, value: u64, role: SlotRole) {
        let value = Expected::Bits(value & low_bits(bits));
        self.steps.push(HarnessStep::Expect { slot, bits: bits as u8, value, role });
    }
}

/// Room for any value that is passed by address: 16 lanes of a word each.
const POINTEE_BYTES: u64 = 128;
