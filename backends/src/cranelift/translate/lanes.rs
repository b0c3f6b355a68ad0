//! Lane access, shuffles, and doing lane by lane what Cranelift cannot do on a whole vector.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use phidiff_ir::{Constant, Type, Value};

use super::{ClifTranslator, clif_type, is_mask};

impl ClifTranslator<'_> {
    pub(super) fn lane(&mut self, ty: Type, vector: clif::Value, index: usize) -> clif::Value {
        let lane = self.ins().extractlane(vector, index as u8);
        if !is_mask(ty) {
            return lane;
        }
        let byte = self.resize(lane, types::I8, false);
        self.ins().band_imm_u(byte, 1)
    }

    fn as_lane(&mut self, ty: Type, scalar: clif::Value) -> clif::Value {
        if is_mask(ty) { self.ins().bmask(clif_type(ty).lane_type(), scalar) } else { scalar }
    }

    pub(super) fn build_lanes(
        &mut self,
        ty: Type,
        mut make: impl FnMut(&mut Self, usize) -> clif::Value,
    ) -> clif::Value {
        let mut lane = |this: &mut Self, index| {
            let scalar = make(this, index);
            this.as_lane(ty, scalar)
        };
        let first = lane(self, 0);
        let splat = self.ins().splat(clif_type(ty), first);
        (1..ty.lanes()).fold(splat, |vector, index| {
            let next = lane(self, index);
            self.ins().insertlane(vector, next, index as u8)
        })
    }

    /// Applies `make` to the lanes of `operands`, which are of type `from`.
    pub(super) fn map_lanes(
        &mut self,
        from: Type,
        operands: &[clif::Value],
        to: Type,
        mut make: impl FnMut(&mut Self, &[clif::Value]) -> clif::Value,
    ) -> clif::Value {
        self.build_lanes(to, |this, index| {
            let lanes: Vec<_> =
                operands.iter().map(|vector| this.lane(from, *vector, index)).collect();
            make(this, &lanes)
        })
    }

    /// An index that is undefined or out of range gives poison, so any lane will do.
    fn lane_index(&self, ty: Type, index: Value) -> usize {
        let index = self.body.as_constant(index).and_then(Constant::bits).unwrap_or(0);
        (index % ty.lanes() as u128) as usize
    }

    pub(super) fn extract_element(&mut self, vector: Value, index: Value) -> clif::Value {
        let (ty, vector) = (self.body.ty(vector), self.value(vector));
        self.lane(ty, vector, self.lane_index(ty, index))
    }

    pub(super) fn insert_element(
        &mut self,
        vector: Value,
        element: Value,
        index: Value,
    ) -> clif::Value {
        let ty = self.body.ty(vector);
        let [vector, element] = [vector, element].map(|operand| self.value(operand));
        let (lane, index) = (self.as_lane(ty, element), self.lane_index(ty, index));
        self.ins().insertlane(vector, lane, index as u8)
    }

    pub(super) fn shuffle(
        &mut self,
        ty: Type,
        lhs: Value,
        rhs: Value,
        mask: &[Option<u16>],
    ) -> clif::Value {
        let from = self.body.ty(lhs);
        let sources = [lhs, rhs].map(|operand| self.value(operand));
        let source = |index: usize| usize::from(mask[index].unwrap_or(0));
        // Only masks can change their number of lanes.
        if from != ty {
            let lanes = from.lanes();
            return self.build_lanes(ty, |this, at| {
                this.lane(from, sources[source(at) / lanes], source(at) % lanes)
            });
        }
        let width = 16 / ty.lanes();
        let bytes = (0..16).map(|byte| (source(byte / width) * width + byte % width) as u8);
        let bytes = self.cursor.func.dfg.immediates.push(bytes.collect());
        let [a, b] = sources.map(|vector| self.reinterpret(vector, types::I8X16));
        let shuffled = self.ins().shuffle(a, b, bytes);
        self.reinterpret(shuffled, clif_type(ty))
    }
}
