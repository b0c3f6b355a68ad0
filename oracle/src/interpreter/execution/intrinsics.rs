//! Sends each intrinsic to its family.

use phidiff_ir::{Flags, Intrinsic};

use super::Execution;
use crate::interpreter::arithmetic::{casts, float, integer, intrinsics};
use crate::interpreter::memory::Life;
use crate::interpreter::program::Step;
use crate::reference::{LaneValue, Reason};

impl Execution<'_, '_> {
    pub(super) fn intrinsic(&mut self, step: &Step, intrinsic: Intrinsic) -> Result<(), Reason> {
        use Intrinsic::*;
        let (from, to) = (step.operands[0].width(), step.result.width());
        match intrinsic {
            Memcpy | Memmove | Memset => return self.block_operation(step, intrinsic),
            StackSave => return self.save_stack(step),
            StackRestore => return self.restore_stack(step),
            LifetimeStart => return self.mark_lifetime(step, Life::Alive),
            LifetimeEnd => return self.mark_lifetime(step, Life::Dormant),
            Assume if self.scalar(step.operands[0]) == LaneValue::Known(1) => {}
            Assume => return Err(Reason::BrokenPromise),
            Expect => self.lanewise(step, |[lane]| lane),
            SCmp | UCmp => {
                self.lanewise(step, |[a, b]| {
                    intrinsics::three_way(intrinsic == SCmp, from, to, a, b)
                });
            }
            FpToSiSat | FpToUiSat => self.lanewise(step, |[lane]| {
                casts::to_integer_saturating(intrinsic == FpToSiSat, from, to, lane)
            }),
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMin | ReduceSMax
            | ReduceUMin | ReduceUMax => {
                let lanes = &self.state.registers[step.operands[0].lanes()];
                self.set_scalar(step.result, intrinsics::reduce(intrinsic, from, lanes));
            }
            _ => self.arithmetic_intrinsic(step, intrinsic),
        }
        Ok(())
    }

    fn arithmetic_intrinsic(&mut self, step: &Step, intrinsic: Intrinsic) {
        let registers = self.state.registers.as_mut_slice();
        let (width, lanes) = (step.result.width(), step.operands[0].lanes().len());
        for (index, result) in step.result.lanes().take(lanes).enumerate() {
            let operands @ [a, b, _] = step.operands.map(|operand| {
                operand.lanes().nth(index).map_or(LaneValue::Known(0), |lane| registers[lane])
            });
            registers[result] = match intrinsics::overflow_operation(intrinsic) {
                Some((op, is_signed)) => {
                    registers[result + lanes] = intrinsics::overflows(op, is_signed, width, a, b);
                    integer::binary(op, Flags::empty(), width, a, b)
                }
                None if step.result.format.is_float => float::intrinsic(intrinsic, width, operands),
                None => intrinsics::lanewise(intrinsic, step.flags, width, operands),
            };
        }
    }
}
