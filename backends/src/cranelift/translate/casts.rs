//! Conversions.

use std::cmp::Ordering;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use phidiff_ir::{CastOp, Type};

use super::{ClifTranslator, clif_type, is_mask};

impl ClifTranslator<'_> {
    pub(super) fn cast(
        &mut self,
        op: CastOp,
        value: clif::Value,
        from: Type,
        to: Type,
    ) -> clif::Value {
        let ty = clif_type(to);
        let by_lanes = |this: &mut Self| {
            let (lane, result) = (from.element().into(), to.element().into());
            this.map_lanes(from, &[value], to, |this, lanes| this.cast(op, lanes[0], lane, result))
        };
        match op {
            CastOp::Bitcast => self.reinterpret(value, ty),
            CastOp::SExt if is_mask(from) => value,
            CastOp::ZExt if is_mask(from) => self.ins().ineg(value),
            CastOp::Trunc if is_mask(to) => {
                let one = self.number(ty, 1);
                let low = self.ins().band(value, one);
                self.ins().icmp(IntCC::Equal, low, one)
            }
            // Only 32-bit lanes convert as whole vectors on every target.
            _ if to.is_vector() && (is_mask(from) || is_mask(to) || ty.lane_bits() != 32) => {
                by_lanes(self)
            }
            CastOp::SExt | CastOp::SiToFp if from == Type::I1 => {
                let signed = self.ins().ineg(value);
                self.cast(op, signed, Type::I8, to)
            }
            CastOp::Trunc | CastOp::PtrToInt | CastOp::FpToSi | CastOp::FpToUi
                if to == Type::I1 =>
            {
                let byte = self.cast(op, value, from, Type::I8);
                self.ins().band_imm_u(byte, 1)
            }
            CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr => {
                self.resize(value, ty, false)
            }
            CastOp::SExt => self.resize(value, ty, true),
            CastOp::FpTrunc => self.ins().fdemote(ty, value),
            CastOp::FpExt => self.ins().fpromote(ty, value),
            CastOp::FpToSi => self.saturate(value, ty, true),
            CastOp::FpToUi => self.saturate(value, ty, false),
            CastOp::SiToFp => self.ins().fcvt_from_sint(ty, value),
            CastOp::UiToFp => self.ins().fcvt_from_uint(ty, value),
        }
    }

    /// Converts floating point to the nearest integer towards zero that `ty` can hold.
    pub(super) fn saturate(
        &mut self,
        value: clif::Value,
        ty: clif::Type,
        signed: bool,
    ) -> clif::Value {
        // Not every target converts to fewer than 32 bits.
        let wide = if ty.bits() < 32 { types::I32 } else { ty };
        let mut result = if signed {
            self.ins().fcvt_to_sint_sat(wide, value)
        } else {
            self.ins().fcvt_to_uint_sat(wide, value)
        };
        if wide != ty {
            let most = (1 << (ty.bits() - u32::from(signed))) - 1;
            let [most, least] = [most, !most].map(|bound| self.number(wide, bound));
            result = if signed { self.ins().smax(result, least) } else { result };
            result =
                if signed { self.ins().smin(result, most) } else { self.ins().umin(result, most) };
        }
        self.resize(result, ty, false)
    }

    pub(super) fn resize(
        &mut self,
        value: clif::Value,
        ty: clif::Type,
        signed: bool,
    ) -> clif::Value {
        match ty.bits().cmp(&self.type_of(value).bits()) {
            Ordering::Equal => value,
            Ordering::Less => self.ins().ireduce(ty, value),
            Ordering::Greater if signed => self.ins().sextend(ty, value),
            Ordering::Greater => self.ins().uextend(ty, value),
        }
    }

    pub(super) fn reinterpret(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }
}
