//! Conversions.

use iced_x86::Code::{self, *};
use phidiff_ir::CastOp;

use super::opcodes::AND;
use super::vector::{EQUAL, lane_class};
use super::{Part, Selector};
use crate::hir::Value;
use crate::mir::{Class, Operand, Var};
use crate::ty::Ty;

impl Selector<'_> {
    pub(super) fn cast(&mut self, op: CastOp, result: Value, value: Value) {
        let (from, to) = (self.source.ty(value), self.source.ty(result));
        let code = match op {
            CastOp::Bitcast => return self.bitcast(result, value),
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt if to.is_vector() => {
                return self.resize_lanes(op, result, value);
            }
            CastOp::Trunc => return self.truncate(result, value),
            CastOp::ZExt | CastOp::SExt => return self.extend(result, value, op == CastOp::SExt),
            CastOp::FpTrunc => Cvtsd2ss_xmm_xmmm64,
            CastOp::FpExt => Cvtss2sd_xmm_xmmm32,
            CastOp::FpToSi => Class::of(from).pick([
                Cvttss2si_r32_xmmm32,
                Cvttsd2si_r32_xmmm64,
                Cvttps2dq_xmm_xmmm128,
            ]),
            CastOp::SiToFp => {
                Class::of(to).pick([Cvtsi2ss_xmm_rm32, Cvtsi2sd_xmm_rm32, Cvtdq2ps_xmm_xmmm128])
            }
            _ => unreachable!("the conversion was expanded"),
        };
        let target = self.convert(Class::of(to), code, value);
        self.assign(result, target.into());
    }

    fn convert(&mut self, class: Class, code: Code, value: Value) -> Var {
        let source = self.in_register_or_memory(value);
        self.compute(class, code, [source])
    }

    fn truncate(&mut self, result: Value, value: Value) {
        let mut source = self.operand(value);
        if self.source.ty(result) == Ty::I1 {
            source = self.temporary_from(Class::Byte, source).into();
            self.alu(&AND, Class::Byte, source, Operand::Imm(1));
        }
        self.assign(result, source);
    }

    /// A new temporary with an integer of up to 32 bits extended to a word.
    pub(super) fn widened(&mut self, value: Value, signed: bool) -> Var {
        let code = match (self.class(value), signed) {
            (Class::Byte, false) => Movzx_r32_rm8,
            (Class::Byte, true) => Movsx_r32_rm8,
            (Class::Half, false) => Movzx_r32_rm16,
            (Class::Half, true) => Movsx_r32_rm16,
            _ => return self.in_register(value),
        };
        let word = self.convert(Class::Word, code, value);
        if signed && self.source.ty(value) == Ty::I1 {
            self.modify(Neg_rm32, word, []);
        }
        word
    }

    fn extend(&mut self, result: Value, value: Value, signed: bool) {
        let word = self.widened(value, signed);
        if self.source.ty(result) != Ty::I64 {
            return self.assign(result, word.into());
        }
        let mut high = Operand::Imm(0);
        if signed {
            let sign = self.temporary_from(Class::Word, word.into());
            self.modify(Sar_rm32_imm8, sign, [Operand::Imm(31)]);
            high = sign.into();
        }
        self.assign_halves(result, word.into(), high);
    }

    /// Between a mask and its storage. The mask is its own sign extension.
    fn resize_lanes(&mut self, op: CastOp, result: Value, value: Value) {
        let (ty, target) = (self.source.ty(result), self.in_register(value));
        if op != CastOp::SExt {
            self.with_splat(Pand_xmm_xmmm128, target, ty, 1);
        }
        if op == CastOp::Trunc {
            self.with_splat(lane_class(ty).pick(EQUAL), target, ty, 1);
        }
        self.assign(result, target.into());
    }

    fn bitcast(&mut self, result: Value, value: Value) {
        let target = match (self.source.ty(value), self.source.ty(result)) {
            (Ty::I32, _) => self.convert(Class::Single, Movd_xmm_rm32, value),
            (Ty::I64, _) => self.joined(value),
            (Ty::F32 | Ty::F64, _) => {
                let source = self.in_register(value);
                return self.assign_from_xmm(result, source);
            }
            (from, _) if from.is_mask() => self.mask_to_bits(value),
            (_, to) if to.is_mask() => self.bits_to_mask(value, to),
            _ => self.in_register(value),
        };
        self.assign(result, target.into());
    }

    /// The halves of an `i64` in one SSE register.
    pub(super) fn joined(&mut self, value: Value) -> Var {
        let target = self.convert(Class::Double, Movd_xmm_rm32, value);
        let high = self.part_in_register_or_memory(value, Part::High);
        self.modify(Pinsrd_xmm_rm32_imm8, target, [high, Operand::Imm(1)]);
        target
    }

    /// Sets an `i32` or `i64` to the low bits of an SSE register.
    pub(super) fn assign_from_xmm(&mut self, result: Value, source: Var) {
        for part in self.parts(result) {
            let word = match part {
                Part::Low => self.compute(Class::Word, Movd_rm32_xmm, [source.into()]),
                Part::High => self.compute(
                    Class::Word,
                    Pextrd_rm32_xmm_imm8,
                    [source.into(), Operand::Imm(1)],
                ),
            };
            self.assign_part(result, part, word.into());
        }
    }

    fn mask_to_bits(&mut self, mask: Value) -> Var {
        let (ty, lanes) = (self.source.ty(mask), self.in_register(mask));
        if ty == Ty::V8I1 {
            self.modify(Packsswb_xmm_xmmm128, lanes, [lanes.into()]);
        }
        let code = if ty == Ty::V4I1 { Movmskps_r32_xmm } else { Pmovmskb_r32_xmm };
        self.compute(Class::Word, code, [lanes.into()])
    }

    /// Gives each lane the byte that holds its bit, and tests that bit.
    fn bits_to_mask(&mut self, bits: Value, ty: Ty) -> Var {
        let target = self.convert(Class::Vector, Movd_xmm_rm32, bits);
        let own_byte = self.pooled(Class::Vector, ty.pack(|lane| lane as u64 / 8));
        let own_bit = self.pooled(Class::Vector, ty.pack(|lane| 1 << (lane % 8)));
        self.modify(Pshufb_xmm_xmmm128, target, [own_byte]);
        self.modify(Pand_xmm_xmmm128, target, [own_bit]);
        self.modify(lane_class(ty).pick(EQUAL), target, [own_bit]);
        target
    }
}
