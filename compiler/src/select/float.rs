//! Floating arithmetic, scalar and vector.

use iced_x86::Code::*;
use phidiff_ir::BinaryOp;

use super::Selector;
use crate::hir::{UnaryOp, Value};
use crate::mir::Class;
use crate::ty::Ty;

impl Selector<'_> {
    pub(super) fn float_binary(&mut self, op: BinaryOp, result: Value, lhs: Value, rhs: Value) {
        let codes = match op {
            BinaryOp::FAdd => [Addss_xmm_xmmm32, Addsd_xmm_xmmm64, Addps_xmm_xmmm128],
            BinaryOp::FSub => [Subss_xmm_xmmm32, Subsd_xmm_xmmm64, Subps_xmm_xmmm128],
            BinaryOp::FMul => [Mulss_xmm_xmmm32, Mulsd_xmm_xmmm64, Mulps_xmm_xmmm128],
            _ => [Divss_xmm_xmmm32, Divsd_xmm_xmmm64, Divps_xmm_xmmm128],
        };
        let target = self.sse(self.class(result).pick(codes), lhs, rhs);
        self.assign(result, target.into());
    }

    pub(super) fn float_unary(&mut self, op: UnaryOp, result: Value, value: Value) {
        let class = self.class(value);
        let target = if op == UnaryOp::Sqrt {
            let code = class.pick([Sqrtss_xmm_xmmm32, Sqrtsd_xmm_xmmm64, Sqrtps_xmm_xmmm128]);
            let source = self.in_register_or_memory(value);
            self.compute(class, code, [source])
        } else {
            let signs = if class == Class::Double { 1 << 63 } else { Ty::V4F32.splat(1 << 31) };
            let (code, mask) = match op {
                UnaryOp::Fabs => (Andps_xmm_xmmm128, !signs),
                _ => (Xorps_xmm_xmmm128, signs),
            };
            let (target, mask) = (self.in_register(value), self.pooled(Class::Vector, mask));
            self.modify(code, target, [mask]);
            target
        };
        self.assign(result, target.into());
    }
}
