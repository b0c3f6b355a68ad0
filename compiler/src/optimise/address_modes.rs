//! Address-mode inference: moves the additions and shifts that compute an address into the access.

use cranelift_entity::EntityRef;
use phidiff_ir::BinaryOp;

use crate::hir::{Address, Function, Kind, Op, Value};
use crate::{Fault, FaultSet};

/// Each access looks this far up a chain of additions, which keeps the pass linear.
const MAX_STEPS: usize = 8;

/// Leaves the instructions that it looked through, for dead-code removal.
pub fn infer_address_modes(function: &mut Function, faults: FaultSet) {
    let definitions = function.definitions();
    for index in 0..function.insts.len() {
        let Some(&mut address) = function.insts[index].op.address_mut() else { continue };
        let inference = Inference { function, definitions: &definitions, faults };
        let steps = std::iter::successors(Some(address), |address| inference.step(*address));
        let best = steps.take(MAX_STEPS).last().unwrap_or(address);
        function.insts[index].op.address_mut().into_iter().for_each(|address| *address = best);
    }
}

struct Inference<'a> {
    function: &'a Function,
    definitions: &'a [Option<u32>],
    faults: FaultSet,
}

impl Inference<'_> {
    fn step(&self, address: Address) -> Option<Address> {
        let next = self.through_base(address).or_else(|| self.through_index(address))?;
        // A phi temporary may be overwritten between the arithmetic and the access.
        let is_stable = |value| {
            self.function.kind(value) != Kind::PhiTemporary
                || self.faults.contains(Fault::AddrThroughPhiTemp)
        };
        next.parts().all(is_stable).then_some(next)
    }

    /// The one operation that defines `value`.
    fn definition(&self, value: Value) -> Option<Op> {
        let index = self.definitions[value.index()]?;
        let is_single = self.function.kind(value) == Kind::Variable;
        is_single.then(|| self.function.insts[index as usize].op)
    }

    /// `value` as another value plus a constant.
    fn displaced(&self, value: Value) -> Option<(Value, i32)> {
        let constant = |value| self.function.bits(value).map(|bits| bits as i32);
        match self.definition(value)? {
            Op::Copy(source) => Some((source, 0)),
            Op::Binary(BinaryOp::Sub, lhs, rhs) => Some((lhs, constant(rhs)?.wrapping_neg())),
            Op::Binary(BinaryOp::Add, lhs, rhs) => {
                constant(rhs).map(|offset| (lhs, offset)).or_else(|| Some((rhs, constant(lhs)?)))
            }
            _ => None,
        }
    }

    /// `value` as another value shifted left.
    fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let Op::Binary(op, lhs, rhs) = self.definition(value)? else { return None };
        match (op, self.function.bits(rhs)?) {
            (BinaryOp::Shl, shift @ 0..=3) => Some((lhs, shift as u8)),
            (BinaryOp::Mul, factor @ (1 | 2 | 4 | 8)) => Some((lhs, factor.ilog2() as u8)),
            _ => None,
        }
    }

    fn through_base(&self, address: Address) -> Option<Address> {
        if let Some((base, offset)) = self.displaced(address.base) {
            return Some(Address { base, offset: address.offset.wrapping_add(offset), ..address });
        }
        let (None, Op::Binary(BinaryOp::Add, lhs, rhs)) =
            (address.index, self.definition(address.base)?)
        else {
            return None;
        };
        // Only the index can be scaled, and only the base can be a constant for free.
        let swap = self.function.kind(rhs) != Kind::Variable || self.scaled(lhs).is_some();
        let (base, index) = if swap { (rhs, lhs) } else { (lhs, rhs) };
        Some(Address { base, index: Some(index), shift: 0, ..address })
    }

    fn through_index(&self, address: Address) -> Option<Address> {
        if let Some((index, offset)) = self.displaced(address.index?) {
            let offset = address.offset.wrapping_add(offset << address.shift);
            return Some(Address { index: Some(index), offset, ..address });
        }
        let (index, shift) = self.scaled(address.index?)?;
        let shift = address.shift + shift;
        (shift <= 3).then_some(Address { index: Some(index), shift, ..address })
    }
}
