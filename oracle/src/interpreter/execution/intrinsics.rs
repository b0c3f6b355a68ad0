//! Applies the meaning of an intrinsic to registers and memory.

use phidiff_ir::Intrinsic;

use super::Execution;
use crate::interpreter::arithmetic::intrinsics::{Effect, Lanes, Meaning, meaning};
use crate::interpreter::memory::Life;
use crate::interpreter::program::Step;
use crate::reference::LaneValue::{self, Known, Poison};
use crate::reference::Reason;

impl Execution<'_, '_> {
    pub(super) fn intrinsic(&mut self, step: &Step, intrinsic: Intrinsic) -> Result<(), Reason> {
        let (width, result_width) = (step.operands[0].width(), step.result.width());
        let lanes = |operands| Lanes { operands, width, result_width, flags: step.flags };
        let lanes_at = |registers: &[LaneValue], index| {
            lanes(
                step.operands.map(|it| it.lanes().nth(index).map_or(Known(0), |at| registers[at])),
            )
        };
        let registers = self.state.registers.as_mut_slice();
        match meaning(intrinsic) {
            Meaning::Lanewise(compute) => {
                for (index, result) in step.result.lanes().enumerate() {
                    registers[result] = compute(lanes_at(registers, index));
                }
            }
            Meaning::Overflow { op, is_signed } => {
                let count = step.operands[0].lanes().len();
                for (index, result) in step.result.lanes().take(count).enumerate() {
                    let lanes = lanes_at(registers, index);
                    registers[result] = lanes.binary(op);
                    registers[result + count] = lanes.overflows(op, is_signed);
                }
            }
            Meaning::Reduction(combine) => {
                let vector = registers[step.operands[0].lanes()].iter().copied();
                let result = vector.reduce(|a, b| combine(lanes([a, b, Known(0)])));
                self.set_scalar(step.result, result.unwrap_or(Poison));
            }
            Meaning::Effect(effect) => return self.effect(step, intrinsic, effect),
        }
        Ok(())
    }

    fn effect(&mut self, step: &Step, intrinsic: Intrinsic, effect: Effect) -> Result<(), Reason> {
        match effect {
            Effect::BlockOperation => self.block_operation(step, intrinsic),
            Effect::SaveStack => self.save_stack(step),
            Effect::RestoreStack => self.restore_stack(step),
            Effect::StartLifetime => self.mark_lifetime(step, Life::Alive),
            Effect::EndLifetime => self.mark_lifetime(step, Life::Dormant),
            Effect::Assume if self.scalar(step.operands[0]) == Known(1) => Ok(()),
            Effect::Assume => Err(Reason::BrokenPromise),
            Effect::NeverRun => unreachable!("`llvm.{intrinsic}` does not reach the interpreter"),
        }
    }
}
