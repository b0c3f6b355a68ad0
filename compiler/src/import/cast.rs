//! Conversions. Selection converts floating point only to and from signed 32-bit lanes.

use phidiff_ir::{BinaryOp, CastOp};

use super::Importer;
use crate::Fault;
use crate::hir::{Op, Value};
use crate::ty::Ty;

const TWO_TO_THE_16: f32 = 65536.0;
const TWO_TO_THE_31: f32 = 2147483648.0;

impl Importer<'_> {
    pub(super) fn cast(&mut self, op: CastOp, value: Value, to: Ty) -> Value {
        let faults = self.options.faults;
        match op {
            CastOp::Trunc if to == Ty::I1 && faults.contains(Fault::TruncI1Unmasked) => {
                self.emit(to, Op::Copy(value))
            }
            CastOp::SExt if self.ty(value) == Ty::I1 && faults.contains(Fault::SextI1AsByte) => {
                self.resize(value, to, false)
            }
            CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr => {
                self.resize(value, to, false)
            }
            CastOp::SExt => self.resize(value, to, true),
            CastOp::FpToSi | CastOp::FpToUi => self.float_to_int(value, to, op == CastOp::FpToSi),
            CastOp::SiToFp | CastOp::UiToFp => self.int_to_float(value, to, op == CastOp::SiToFp),
            CastOp::Bitcast if self.ty(value) == to => value,
            CastOp::Bitcast | CastOp::FpTrunc | CastOp::FpExt => self.emit(to, Op::Cast(op, value)),
        }
    }

    /// An integer, or a vector of them, at another width.
    pub(super) fn resize(&mut self, value: Value, to: Ty, signed: bool) -> Value {
        let op = match self.ty(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => CastOp::Trunc,
            std::cmp::Ordering::Less if signed => CastOp::SExt,
            std::cmp::Ordering::Less => CastOp::ZExt,
        };
        self.emit(to, Op::Cast(op, value))
    }

    fn float_to_int(&mut self, value: Value, to: Ty, signed: bool) -> Value {
        let from = self.ty(value);
        let wide = match (to, signed, from) {
            (Ty::V4I32, false, _) => self.floats_to_unsigned(value),
            (Ty::V4I32 | Ty::V4I1, ..) => self.emit(Ty::V4I32, Op::Cast(CastOp::FpToSi, value)),
            (Ty::I64, false, Ty::F32) => self.helper(Ty::I64, "__fixunssfdi", &[value]),
            (Ty::I64, false, _) => self.helper(Ty::I64, "__fixunsdfdi", &[value]),
            (Ty::I64, true, _) | (Ty::I32, false, _) => self.helper(
                Ty::I64,
                if from == Ty::F32 { "__fixsfdi" } else { "__fixdfdi" },
                &[value],
            ),
            _ => self.emit(Ty::I32, Op::Cast(CastOp::FpToSi, value)),
        };
        self.resize(wide, to, signed)
    }

    /// From 2^31 up, the signed conversion gives just the top bit, and the excess gives the rest.
    fn floats_to_unsigned(&mut self, value: Value) -> Value {
        let direct = self.emit(Ty::V4I32, Op::Cast(CastOp::FpToSi, value));
        let excess = self.with_number(BinaryOp::FSub, value, TWO_TO_THE_31.to_bits().into());
        let excess = self.emit(Ty::V4I32, Op::Cast(CastOp::FpToSi, excess));
        let is_large = self.with_number(BinaryOp::AShr, direct, 31);
        let rest = self.binary(BinaryOp::And, excess, is_large);
        self.binary(BinaryOp::Or, direct, rest)
    }

    fn int_to_float(&mut self, value: Value, to: Ty, signed: bool) -> Value {
        let single = to == Ty::F32;
        match (self.ty(value), signed) {
            (Ty::V4I32, false) => self.unsigned_to_floats(value),
            (Ty::I64, false) => {
                self.helper(to, if single { "__floatundisf" } else { "__floatundidf" }, &[value])
            }
            (Ty::I64, true) | (Ty::I32, false) => {
                let wide = self.resize(value, Ty::I64, signed);
                self.helper(to, if single { "__floatdisf" } else { "__floatdidf" }, &[wide])
            }
            _ => {
                let word = if to.is_vector() { Ty::V4I32 } else { Ty::I32 };
                let word = self.resize(value, word, signed);
                self.emit(to, Op::Cast(CastOp::SiToFp, word))
            }
        }
    }

    /// Each half converts exactly, so only the final sum rounds.
    fn unsigned_to_floats(&mut self, value: Value) -> Value {
        let [high, low] = [(BinaryOp::LShr, 16), (BinaryOp::And, 0xffff)].map(|(op, bits)| {
            let half = self.with_number(op, value, bits);
            self.emit(Ty::V4F32, Op::Cast(CastOp::SiToFp, half))
        });
        let high = self.with_number(BinaryOp::FMul, high, TWO_TO_THE_16.to_bits().into());
        self.binary(BinaryOp::FAdd, high, low)
    }
}
