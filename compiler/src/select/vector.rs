//! Integer vectors, masks, and access to lanes.

use iced_x86::Code::{self, *};
use phidiff_ir::{BinaryOp, FloatPredicate, IntPredicate};

use super::Selector;
use crate::hir::{Compare, Kind, Predicate, Value};
use crate::mir::{Class, Operand, Var};
use crate::ty::Ty;

pub const EQUAL: [Code; 3] = [Pcmpeqb_xmm_xmmm128, Pcmpeqw_xmm_xmmm128, Pcmpeqd_xmm_xmmm128];
const GREATER: [Code; 3] = [Pcmpgtb_xmm_xmmm128, Pcmpgtw_xmm_xmmm128, Pcmpgtd_xmm_xmmm128];

/// The predicates of `cmpps`, by their encodings.
#[derive(Clone, Copy)]
enum Packed {
    Equal,
    Less,
    LessOrEqual,
    Unordered,
    NotEqual,
    NotLess,
    NotLessOrEqual,
    Ordered,
}

/// The class of a vector's lanes, for [`Class::pick`].
pub fn lane_class(ty: Ty) -> Class {
    Class::of(ty.storage().element())
}

impl Selector<'_> {
    /// A two-operand SSE instruction, on a copy of `lhs`.
    pub(super) fn sse(&mut self, code: Code, lhs: Value, rhs: Value) -> Var {
        let (target, source) = (self.in_register(lhs), self.in_register_or_memory(rhs));
        self.modify(code, target, [source]);
        target
    }

    pub(super) fn with_splat(&mut self, code: Code, target: Var, ty: Ty, bits: u64) {
        let constant = self.splat(ty, bits);
        self.modify(code, target, [constant]);
    }

    pub(super) fn vector_binary(&mut self, op: BinaryOp, result: Value, lhs: Value, rhs: Value) {
        let lanes = lane_class(self.source.ty(result));
        let add = [Paddb_xmm_xmmm128, Paddw_xmm_xmmm128, Paddd_xmm_xmmm128];
        let subtract = [Psubb_xmm_xmmm128, Psubw_xmm_xmmm128, Psubd_xmm_xmmm128];
        let target = match (op, lanes) {
            (BinaryOp::Add, _) => self.sse(lanes.pick(add), lhs, rhs),
            (BinaryOp::Sub, _) => self.sse(lanes.pick(subtract), lhs, rhs),
            (BinaryOp::And, _) => self.sse(Pand_xmm_xmmm128, lhs, rhs),
            (BinaryOp::Or, _) => self.sse(Por_xmm_xmmm128, lhs, rhs),
            (BinaryOp::Xor, _) => self.sse(Pxor_xmm_xmmm128, lhs, rhs),
            (BinaryOp::Mul, Class::Byte) => self.multiply_bytes(lhs, rhs),
            (BinaryOp::Mul, Class::Half) => self.sse(Pmullw_xmm_xmmm128, lhs, rhs),
            (BinaryOp::Mul, _) => self.sse(Pmulld_xmm_xmmm128, lhs, rhs),
            _ => self.shift_lanes(op, lanes, lhs, rhs),
        };
        self.assign(result, target.into());
    }

    fn shift_lanes(&mut self, op: BinaryOp, lanes: Class, value: Value, amount: Value) -> Var {
        let Kind::Vector([amount, ..]) = self.source.kind(amount) else {
            unreachable!("other shifts are done lane by lane")
        };
        let [half, word] = match op {
            BinaryOp::Shl => [Psllw_xmm_imm8, Pslld_xmm_imm8],
            BinaryOp::LShr => [Psrlw_xmm_imm8, Psrld_xmm_imm8],
            _ => [Psraw_xmm_imm8, Psrad_xmm_imm8],
        };
        let (code, target) =
            (if lanes == Class::Half { half } else { word }, self.in_register(value));
        self.modify(code, target, [Operand::Imm(amount.into())]);
        target
    }

    /// Multiplies the even bytes and the odd bytes as halves.
    fn multiply_bytes(&mut self, lhs: Value, rhs: Value) -> Var {
        let even = self.sse(Pmullw_xmm_xmmm128, lhs, rhs);
        self.with_splat(Pand_xmm_xmmm128, even, Ty::V8I16, 0x00ff);
        let (odd, factor) = (self.in_register(lhs), self.in_register(rhs));
        self.modify(Psrlw_xmm_imm8, odd, [Operand::Imm(8)]);
        self.with_splat(Pand_xmm_xmmm128, factor, Ty::V8I16, 0xff00);
        self.modify(Pmullw_xmm_xmmm128, odd, [factor.into()]);
        self.modify(Por_xmm_xmmm128, even, [odd.into()]);
        even
    }

    pub(super) fn vector_compare(&mut self, result: Value, compare: Compare) {
        let mask = match compare.predicate {
            Predicate::Int(predicate) => {
                self.compare_int_lanes(predicate, compare.lhs, compare.rhs)
            }
            Predicate::Float(predicate) => {
                self.compare_float_lanes(predicate, compare.lhs, compare.rhs)
            }
        };
        self.assign(result, mask.into());
    }

    /// SSE has only `eq` and `sgt`. The rest swap, negate, or flip the sign bits first.
    fn compare_int_lanes(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Var {
        use IntPredicate::*;
        let ty = self.source.ty(lhs).storage();
        let lanes = lane_class(ty);
        let (lhs, rhs) =
            if matches!(predicate, Slt | Sge | Ult | Uge) { (rhs, lhs) } else { (lhs, rhs) };
        let mask = match predicate {
            Eq | Ne => self.sse(lanes.pick(EQUAL), lhs, rhs),
            Sgt | Sge | Slt | Sle => self.sse(lanes.pick(GREATER), lhs, rhs),
            Ugt | Uge | Ult | Ule => {
                let [lhs, rhs] = [lhs, rhs].map(|value| {
                    let biased = self.in_register(value);
                    self.with_splat(Pxor_xmm_xmmm128, biased, ty, 1 << (ty.bits() - 1));
                    biased
                });
                self.modify(lanes.pick(GREATER), lhs, [rhs.into()]);
                lhs
            }
        };
        if matches!(predicate, Ne | Sge | Sle | Uge | Ule) {
            self.with_splat(Pxor_xmm_xmmm128, mask, ty, u64::MAX);
        }
        mask
    }

    fn compare_float_lanes(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Var {
        use FloatPredicate::*;
        let (lhs, rhs) =
            if matches!(predicate, Ogt | Oge | Ult | Ule) { (rhs, lhs) } else { (lhs, rhs) };
        let (first, second) = match predicate {
            Oeq => (Packed::Equal, None),
            Olt | Ogt => (Packed::Less, None),
            Ole | Oge => (Packed::LessOrEqual, None),
            Uno => (Packed::Unordered, None),
            Une => (Packed::NotEqual, None),
            Uge | Ule => (Packed::NotLess, None),
            Ugt | Ult => (Packed::NotLessOrEqual, None),
            Ord => (Packed::Ordered, None),
            One => (Packed::NotEqual, Some((Pand_xmm_xmmm128, Packed::Ordered))),
            Ueq => (Packed::Equal, Some((Por_xmm_xmmm128, Packed::Unordered))),
            False | True => unreachable!("a constant compare was folded"),
        };
        let mask = self.compare_packed(first, lhs, rhs);
        if let Some((join, second)) = second {
            let other = self.compare_packed(second, lhs, rhs);
            self.modify(join, mask, [other.into()]);
        }
        mask
    }

    fn compare_packed(&mut self, predicate: Packed, lhs: Value, rhs: Value) -> Var {
        let (mask, source) = (self.in_register(lhs), self.in_register_or_memory(rhs));
        self.modify(Cmpps_xmm_xmmm128_imm8, mask, [source, Operand::Imm(predicate as i32)]);
        mask
    }

    pub(super) fn blend(&mut self, result: Value, mask: Value, [if_true, if_false]: [Value; 2]) {
        let chosen = self.sse(Pand_xmm_xmmm128, if_true, mask);
        let rest = self.sse(Pandn_xmm_xmmm128, mask, if_false);
        self.modify(Por_xmm_xmmm128, chosen, [rest.into()]);
        self.assign(result, chosen.into());
    }

    pub(super) fn extract_lane(&mut self, result: Value, vector: Value, lane: u8) {
        let (class, lane) = (self.class(result), Operand::Imm(lane.into()));
        let (code, source) = if class == Class::Single {
            (Pshufd_xmm_xmmm128_imm8, self.in_register_or_memory(vector))
        } else {
            let codes = [Pextrb_r32m8_xmm_imm8, Pextrw_r32_xmm_imm8, Pextrd_rm32_xmm_imm8];
            (class.pick(codes), self.in_register(vector).into())
        };
        let element = self.compute(class, code, [source, lane]);
        self.assign(result, element.into());
    }

    pub(super) fn insert_lane(&mut self, result: Value, vector: Value, element: Value, lane: u8) {
        let (code, position) = match self.class(element) {
            Class::Single => (Insertps_xmm_xmmm32_imm8, lane << 4),
            class => {
                let codes = [Pinsrb_xmm_r32m8_imm8, Pinsrw_xmm_r32m16_imm8, Pinsrd_xmm_rm32_imm8];
                (class.pick(codes), lane)
            }
        };
        let (target, source) = (self.in_register(vector), self.in_register_or_memory(element));
        self.modify(code, target, [source, Operand::Imm(position.into())]);
        self.assign(result, target.into());
    }
}
