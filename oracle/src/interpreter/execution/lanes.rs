//! Instructions that read and write only registers.

use phidiff_ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate};

use super::{Execution, State};
use crate::interpreter::arithmetic::{casts, float, integer, pointer};
use crate::interpreter::memory::Memory;
use crate::interpreter::program::{Action, Register, Step, Term};
use crate::reference::LaneValue::{self, Address, Arbitrary, Known, Poison};
use crate::reference::Reason;

/// Lane `index` of an operand, which may be a scalar that stands for every lane.
#[inline]
fn broadcast(registers: &[LaneValue], register: Register, index: usize) -> LaneValue {
    registers[register.start as usize + if register.format.lanes == 1 { 0 } else { index }]
}

impl Execution<'_, '_> {
    /// Computes each lane of the result from the same lane of the first `N` operands.
    #[inline(always)]
    pub(super) fn lanewise<const N: usize>(
        &mut self,
        step: &Step,
        mut compute: impl FnMut([LaneValue; N]) -> LaneValue,
    ) {
        let registers = self.state.registers.as_mut_slice();
        for index in 0..usize::from(step.result.format.lanes) {
            let lane = |operand: usize| registers[step.operands[operand].start as usize + index];
            registers[step.result.start as usize + index] = compute(std::array::from_fn(lane));
        }
    }

    #[inline(always)]
    pub(super) fn binary(&mut self, step: &Step, op: BinaryOp) -> Result<(), Reason> {
        let (flags, width) = (step.flags, step.result.width());
        let mut outcome = Ok(());
        if op.is_float() {
            self.lanewise(step, |[a, b]| float::binary(op, width, a, b));
        } else if op.is_division() {
            self.lanewise(step, |[a, b]| {
                integer::divide(op, flags, width, a, b).unwrap_or_else(|reason| {
                    outcome = Err(reason);
                    Poison
                })
            });
        } else {
            self.lanewise(step, |[a, b]| integer::binary(op, flags, width, a, b));
        }
        outcome
    }

    pub(super) fn negate(&mut self, step: &Step) {
        self.lanewise(step, |[lane]| float::negate(step.result.width(), lane));
    }

    #[inline]
    pub(super) fn cast(&mut self, step: &Step, op: CastOp) {
        let (from, to) = (step.operands[0], step.result);
        if op != CastOp::Bitcast {
            self.lanewise(step, |[lane]| {
                casts::cast(op, step.flags, from.width(), to.width(), lane)
            });
        } else if from.format == to.format {
            self.lanewise(step, |[lane]| lane);
        } else if from.format.lanes == to.format.lanes {
            self.lanewise(step, |[lane]| {
                lane.bits().map_or(LaneValue::unknown_from(&[lane]), Known)
            });
        } else {
            let State { memory, registers, in_transit, .. } = &mut *self.state;
            in_transit.clear();
            in_transit.extend_from_slice(&registers[from.lanes()]);
            memory.codec.bitcast(from.format, to.format, in_transit);
            registers[to.lanes()].copy_from_slice(in_transit);
        }
    }

    #[inline]
    pub(super) fn compare_integers(&mut self, step: &Step, predicate: IntPredicate) {
        let State { memory, registers, .. } = &mut *self.state;
        let [lhs, rhs, _] = step.operands;
        for (result, (a, b)) in step.result.lanes().zip(lhs.lanes().zip(rhs.lanes())) {
            registers[result] =
                compare(memory, predicate, step.flags, lhs.width(), registers[a], registers[b]);
        }
    }

    pub(super) fn compare_floats(&mut self, step: &Step, predicate: FloatPredicate) {
        self.lanewise(step, |[a, b]| float::compare(predicate, step.operands[0].width(), a, b));
    }

    #[inline]
    pub(super) fn select(&mut self, step: &Step) {
        let registers = self.state.registers.as_mut_slice();
        let [condition, if_true, if_false] = step.operands;
        for (index, result) in step.result.lanes().enumerate() {
            let [if_true, if_false] =
                [if_true, if_false].map(|arm| registers[arm.start as usize + index]);
            registers[result] =
                integer::select(broadcast(registers, condition, index), if_true, if_false);
        }
    }

    pub(super) fn freeze(&mut self, step: &Step) {
        self.lanewise(step, |[lane]| if lane == Poison { Arbitrary } else { lane });
    }

    /// The lane that an index picks. An unknown index may be out of range too.
    fn lane_index(&self, vector: Register, index: Register) -> Option<usize> {
        let index = self.scalar(index).bits()?;
        (index < vector.format.lanes.into()).then_some(index as usize)
    }

    pub(super) fn extract_element(&mut self, step: &Step) {
        let [vector, index, _] = step.operands;
        let lanes = &self.state.registers[vector.lanes()];
        let lane = self.lane_index(vector, index).map_or(Poison, |index| lanes[index]);
        self.set_scalar(step.result, lane);
    }

    pub(super) fn insert_element(&mut self, step: &Step) {
        let [vector, element, index] = step.operands;
        let (index, element) = (self.lane_index(vector, index), self.scalar(element));
        let registers = &mut self.state.registers;
        match index {
            Some(index) => {
                registers.copy_within(vector.lanes(), step.result.start as usize);
                registers[step.result.start as usize + index] = element;
            }
            None => registers[step.result.lanes()].fill(Poison),
        }
    }

    pub(super) fn shuffle(&mut self, step: &Step, mask: &[Option<u16>]) {
        let registers = &mut self.state.registers;
        let [lhs, rhs, _] = step.operands;
        for (result, choice) in step.result.lanes().zip(mask) {
            let source =
                choice.and_then(|choice| lhs.lanes().chain(rhs.lanes()).nth(choice.into()));
            registers[result] = source.map_or(Poison, |source| registers[source]);
        }
    }

    pub(super) fn extract_value(&mut self, step: &Step, first_lane: usize) {
        let lanes = step.result.lanes();
        let start = step.operands[0].start as usize + first_lane;
        self.state.registers.copy_within(start..start + lanes.len(), lanes.start);
    }

    pub(super) fn insert_value(&mut self, step: &Step, first_lane: usize) {
        let [aggregate, value, _] = step.operands;
        let start = step.result.start as usize;
        self.state.registers.copy_within(aggregate.lanes(), start);
        self.state.registers.copy_within(value.lanes(), start + first_lane);
    }

    pub(super) fn element_address(&mut self, step: &Step, terms: &[Term]) {
        let State { memory, registers, .. } = &mut *self.state;
        for (lane, result) in step.result.lanes().enumerate() {
            let operand = |register| broadcast(registers, register, lane);
            let base = operand(step.operands[0]);
            let walked = || {
                let width = step.result.width();
                let mut walk = pointer::Walk::new(base, step.flags, width, || memory.bounds(base))?;
                for term in terms {
                    match *term {
                        Term::Field { offset } => walk.advance(offset.into(), 128, 1),
                        Term::Element { index, stride } => {
                            walk.advance(operand(index).bits()?, index.width(), stride);
                        }
                    }
                }
                Some(walk.finish())
            };
            registers[result] = walked().unwrap_or_else(|| {
                let is_poison = |term: &Term| {
                    matches!(term, Term::Element { index, .. } if operand(*index) == Poison)
                };
                if terms.iter().any(is_poison) { Poison } else { integer::unknown(step.flags, &[base]) }
            });
        }
    }

    /// Poisons each lane of the result whose operands or value `nnan` or `ninf` may rule out.
    pub(super) fn apply_fast_math(&mut self, step: &Step) {
        let registers = self.state.registers.as_mut_slice();
        let operands = match step.action {
            Action::Call { args, .. } => args.of(&self.program.args),
            _ => &step.operands,
        };
        for (index, result) in step.result.lanes().enumerate() {
            let may_break = |register: &Register| {
                let lanes = &registers[register.lanes()];
                let is_call = matches!(step.action, Action::Call { .. });
                let relevant = lanes.get(index..=index).filter(|_| !is_call).unwrap_or(lanes);
                register.format.is_float
                    && relevant
                        .iter()
                        .any(|lane| float::may_break(step.flags, register.width(), *lane))
            };
            if operands.iter().chain([&step.result]).any(may_break) {
                registers[result] = Poison;
            }
        }
    }
}

/// `icmp`, on numbers and on addresses.
#[inline]
pub(super) fn compare(
    memory: &Memory,
    predicate: IntPredicate,
    flags: Flags,
    width: u32,
    a: LaneValue,
    b: LaneValue,
) -> LaneValue {
    match (a.bits(), b.bits()) {
        (Some(a), Some(b)) => integer::compare(predicate, flags, width, a, b),
        _ => compare_uncertain(memory, predicate, flags, width, a, b),
    }
}

fn compare_uncertain(
    memory: &Memory,
    predicate: IntPredicate,
    flags: Flags,
    width: u32,
    a: LaneValue,
    b: LaneValue,
) -> LaneValue {
    let is_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
    let are_apart = || {
        matches!((a, b), (Address { .. }, Address { .. }))
            && memory.is_unique(a)
            && memory.is_unique(b)
    };
    match pointer::comparable(a, b, width)
        .or_else(|| (is_equality && are_apart()).then_some((0, 1)))
    {
        Some((a, b)) => integer::compare(predicate, flags, width, a, b),
        None => integer::unknown(flags, &[a, b]),
    }
}
