//! Access to the lanes of vectors, and operations done lane by lane.

use phidiff_ir::BinaryOp;

use super::Importer;
use crate::hir::{Access, Address, Kind, Op, Value};
use crate::ty::Ty;

impl Importer<'_> {
    /// Applies `scalar` to each lane of the operands, or to the operands if they are scalars.
    pub(super) fn map_lanes<const N: usize>(
        &mut self,
        operands: [Value; N],
        mut scalar: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let ty = self.ty(operands[0]);
        if !ty.is_vector() {
            return scalar(self, operands);
        }
        (0..ty.lanes()).fold(operands[0], |vector, lane| {
            let elements = operands.map(|operand| self.extract_lane(operand, lane));
            let element = scalar(self, elements);
            self.insert_lane(vector, element, lane)
        })
    }

    fn extract_lane(&mut self, vector: Value, lane: u8) -> Value {
        let ty = self.ty(vector);
        if let Kind::Vector(bytes) = self.function.kind(vector) {
            let bits = u128::from_le_bytes(bytes) >> (u32::from(lane) * ty.storage().bits());
            return self.number(ty.element(), bits as u64);
        }
        let stored = self.emit(ty.storage().element(), Op::ExtractLane { vector, lane });
        self.resize(stored, ty.element(), false)
    }

    fn insert_lane(&mut self, vector: Value, element: Value, lane: u8) -> Value {
        let ty = self.ty(vector);
        let element = self.resize(element, ty.storage().element(), true);
        self.emit(ty, Op::InsertLane { vector, element, lane })
    }

    /// A constant index, wrapped: one out of range gives poison, so any lane will do.
    fn constant_lane(&self, vector: Value, index: Value) -> Option<u8> {
        self.function.bits(index).map(|index| index as u8 % self.ty(vector).lanes())
    }

    pub(super) fn extract_element(&mut self, vector: Value, index: Value) -> Value {
        if let Some(lane) = self.constant_lane(vector, index) {
            return self.extract_lane(vector, lane);
        }
        let ty = self.ty(vector);
        let (_, address) = self.spill_for_lane(vector, index);
        let stored =
            self.emit(ty.storage().element(), Op::Load { address, access: Access::Aligned });
        self.resize(stored, ty.element(), false)
    }

    pub(super) fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> Value {
        if let Some(lane) = self.constant_lane(vector, index) {
            return self.insert_lane(vector, element, lane);
        }
        let ty = self.ty(vector);
        let value = self.resize(element, ty.storage().element(), true);
        let (whole, address) = self.spill_for_lane(vector, index);
        self.effect(Op::Store { address, value, atomic: false });
        self.emit(ty, Op::Load { address: whole, access: Access::Aligned })
    }

    /// Stores `vector` in the frame, and gives its address and that of the lane at `index`.
    fn spill_for_lane(&mut self, vector: Value, index: Value) -> (Address, Address) {
        let lanes = self.ty(vector).lanes();
        let offset = self.function.reserve_frame(16, 16);
        let whole = Address::at(self.function.add_value(Ty::I32, Kind::Frame(offset)), 0);
        self.effect(Op::Store { address: whole, value: vector, atomic: false });
        let index = self.resize(index, Ty::I32, false);
        let index = self.with_number(BinaryOp::And, index, u64::from(lanes) - 1);
        (whole, Address { index: Some(index), shift: (16 / lanes).ilog2() as u8, ..whole })
    }

    pub(super) fn shuffle(&mut self, sources: [Value; 2], mask: &[Option<u16>], ty: Ty) -> Value {
        let lanes = self.ty(sources[0]).lanes();
        let mut vector = self.undef(ty);
        for (lane, choice) in (0..).zip(mask) {
            let Some(choice) = choice.map(|choice| choice as u8) else { continue };
            let element = self.extract_lane(sources[usize::from(choice / lanes)], choice % lanes);
            vector = self.insert_lane(vector, element, lane);
        }
        vector
    }
}
