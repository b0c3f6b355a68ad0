//! The intrinsics that compute a value.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use phidiff_ir::{BinaryOp, Feature, Intrinsic, Target, Type, TypeShape, Value};

use super::{ClifTranslator, Translated, Untranslatable, clif_type};

impl ClifTranslator<'_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Value],
    ) -> Translated {
        let from = self.body.ty(*args.first().ok_or_else(|| format!("llvm.{intrinsic}"))?);
        let rotates = args.len() == 3 && args[0] == args[1];
        let mut args: Vec<_> = args.iter().map(|arg| self.value(*arg)).collect();
        if rotates {
            args[1] = args[0];
        }
        if intrinsic.shape() == TypeShape::Reduction {
            return Ok(self.reduce(intrinsic, from, args[0]));
        }
        if ty.is_vector() && !takes_vectors(intrinsic, clif_type(from)) {
            let lane = ty.element().into();
            return Ok(
                self.map_lanes(from, &args, ty, |this, lanes| this.apply(intrinsic, lane, lanes))
            );
        }
        Ok(self.apply(intrinsic, ty, &args))
    }

    fn apply(&mut self, intrinsic: Intrinsic, ty: Type, args: &[clif::Value]) -> clif::Value {
        use Intrinsic::*;
        let (a, b, c) = (args[0], args[1 % args.len()], args[2 % args.len()]);
        match intrinsic {
            Expect => a,
            Bswap => self.ins().bswap(a),
            BitReverse => self.ins().bitrev(a),
            Ctpop => self.ins().popcnt(a),
            Ctlz => self.ins().clz(a),
            Cttz => self.ins().ctz(a),
            Fshl if a == b => self.ins().rotl(a, c),
            Fshr if a == b => self.ins().rotr(a, c),
            Fshl => self.funnel([BinaryOp::Shl, BinaryOp::LShr], a, b, c),
            Fshr => self.funnel([BinaryOp::LShr, BinaryOp::Shl], b, a, c),
            Abs if ty == Type::I128 && self.target == Target::Riscv64 => {
                let negated = self.ins().ineg(a);
                self.apply(SMax, ty, &[a, negated])
            }
            Abs => self.ins().iabs(a),
            SMin | SMax | UMin | UMax if ty == Type::I128 => self.wide_extreme(intrinsic, a, b),
            SMin => self.ins().smin(a, b),
            SMax => self.ins().smax(a, b),
            UMin => self.ins().umin(a, b),
            UMax => self.ins().umax(a, b),
            SAddSat if ty.is_vector() => self.ins().sadd_sat(a, b),
            UAddSat if ty.is_vector() => self.ins().uadd_sat(a, b),
            SSubSat if ty.is_vector() => self.ins().ssub_sat(a, b),
            USubSat if ty.is_vector() => self.ins().usub_sat(a, b),
            SAddSat => self.signed_saturating(BinaryOp::Add, a, b),
            SSubSat => self.signed_saturating(BinaryOp::Sub, a, b),
            UAddSat => {
                let room = self.ins().bnot(a);
                let step = self.apply(UMin, ty, &[b, room]);
                self.ins().iadd(a, step)
            }
            USubSat => {
                let larger = self.apply(UMax, ty, &[a, b]);
                self.ins().isub(larger, b)
            }
            Fabs => self.ins().fabs(a),
            Sqrt => self.ins().sqrt(a),
            CopySign => self.ins().fcopysign(a, b),
            Floor => self.ins().floor(a),
            Ceil => self.ins().ceil(a),
            Trunc => self.ins().trunc(a),
            Rint | NearbyInt | RoundEven => self.ins().nearest(a),
            Minimum => self.ins().fmin(a, b),
            Maximum => self.ins().fmax(a, b),
            Fma | FMulAdd => self.ins().fma(a, b, c),
            FpToSiSat | FpToUiSat if ty == Type::I1 => {
                let byte = self.saturate(a, types::I8, intrinsic == FpToSiSat);
                let sign =
                    if intrinsic == FpToSiSat { IntCC::SignedLessThan } else { IntCC::NotEqual };
                self.ins().icmp_imm_s(sign, byte, 0)
            }
            FpToSiSat | FpToUiSat => self.saturate(a, clif_type(ty), intrinsic == FpToSiSat),
            _ => unreachable!("the features rule out llvm.{intrinsic}"),
        }
    }

    /// Not every target lowers a minimum or maximum of 128 bits.
    fn wide_extreme(
        &mut self,
        intrinsic: Intrinsic,
        a: clif::Value,
        b: clif::Value,
    ) -> clif::Value {
        let prefers_a = match intrinsic {
            Intrinsic::SMin => IntCC::SignedLessThan,
            Intrinsic::SMax => IntCC::SignedGreaterThan,
            Intrinsic::UMin => IntCC::UnsignedLessThan,
            Intrinsic::UMax => IntCC::UnsignedGreaterThan,
            _ => unreachable!("llvm.{intrinsic} is no minimum or maximum"),
        };
        let prefers_a = self.ins().icmp(prefers_a, a, b);
        self.ins().select(prefers_a, a, b)
    }

    /// Shifts `kept` one way, and fills in from `other`. Cranelift takes amounts modulo the width.
    fn funnel(
        &mut self,
        [this_way, back]: [BinaryOp; 2],
        kept: clif::Value,
        other: clif::Value,
        amount: clif::Value,
    ) -> clif::Value {
        let (one, rest) = (self.number(types::I32, 1), self.ins().bnot(amount));
        let main = self.operate(this_way, kept, amount);
        let fill = self.operate(back, other, one);
        let fill = self.operate(back, fill, rest);
        self.ins().bor(main, fill)
    }

    fn signed_saturating(&mut self, op: BinaryOp, a: clif::Value, b: clif::Value) -> clif::Value {
        let ty = self.type_of(a);
        let (wrapped, zero) = (self.operate(op, a, b), self.number(ty, 0));
        let lowers =
            if op == BinaryOp::Add { IntCC::SignedLessThan } else { IntCC::SignedGreaterThan };
        let should_fall = self.ins().icmp(lowers, b, zero);
        let fell = self.ins().icmp(IntCC::SignedLessThan, wrapped, a);
        let overflowed = self.ins().bxor(should_fall, fell);
        let least = 1u128 << (ty.bits() - 1);
        let [least, most] = [least, least - 1].map(|bound| self.number(ty, bound));
        let bound = self.ins().select(should_fall, least, most);
        self.ins().select(overflowed, bound, wrapped)
    }

    fn reduce(&mut self, intrinsic: Intrinsic, ty: Type, vector: clif::Value) -> clif::Value {
        let lanes: Vec<_> = (0..ty.lanes()).map(|index| self.lane(ty, vector, index)).collect();
        let lane = ty.element().into();
        let combine = |a, b| match intrinsic {
            Intrinsic::ReduceAdd => self.ins().iadd(a, b),
            Intrinsic::ReduceMul => self.ins().imul(a, b),
            Intrinsic::ReduceAnd => self.ins().band(a, b),
            Intrinsic::ReduceOr => self.ins().bor(a, b),
            Intrinsic::ReduceXor => self.ins().bxor(a, b),
            Intrinsic::ReduceSMin => self.apply(Intrinsic::SMin, lane, &[a, b]),
            Intrinsic::ReduceSMax => self.apply(Intrinsic::SMax, lane, &[a, b]),
            Intrinsic::ReduceUMin => self.apply(Intrinsic::UMin, lane, &[a, b]),
            Intrinsic::ReduceUMax => self.apply(Intrinsic::UMax, lane, &[a, b]),
            _ => unreachable!("the features rule out llvm.{intrinsic}"),
        };
        lanes.into_iter().reduce(combine).expect("a vector has lanes")
    }

    pub(super) fn with_overflow(
        &mut self,
        intrinsic: Intrinsic,
        lhs: Value,
        rhs: Value,
    ) -> Result<(clif::Value, clif::Value), Untranslatable> {
        let ty = self.body.ty(lhs);
        let [a, b] = [lhs, rhs].map(|operand| self.value(operand));
        if ty == Type::I128 && intrinsic.feature() == Feature::MultiplyOverflow {
            return Err(format!("llvm.{intrinsic} on i128"));
        }
        if ty.is_scalar() {
            return Ok(self.overflowing(intrinsic, a, b));
        }
        let mut flags = Vec::new();
        let values = self.map_lanes(ty, &[a, b], ty, |this, lanes| {
            let (value, flag) = this.overflowing(intrinsic, lanes[0], lanes[1]);
            flags.push(flag);
            value
        });
        Ok((
            values,
            self.build_lanes(ty.with_element(phidiff_ir::Scalar::I1), |_, index| flags[index]),
        ))
    }

    fn overflowing(
        &mut self,
        intrinsic: Intrinsic,
        a: clif::Value,
        b: clif::Value,
    ) -> (clif::Value, clif::Value) {
        match intrinsic {
            Intrinsic::SAddOverflow => self.ins().sadd_overflow(a, b),
            Intrinsic::UAddOverflow => self.ins().uadd_overflow(a, b),
            Intrinsic::SSubOverflow => self.ins().ssub_overflow(a, b),
            Intrinsic::USubOverflow => self.ins().usub_overflow(a, b),
            Intrinsic::SMulOverflow => self.ins().smul_overflow(a, b),
            Intrinsic::UMulOverflow => self.ins().umul_overflow(a, b),
            _ => unreachable!("the features rule out llvm.{intrinsic}"),
        }
    }
}

/// Whether Cranelift has the operation on whole vectors of this type, on every target.
fn takes_vectors(intrinsic: Intrinsic, ty: clif::Type) -> bool {
    match intrinsic.feature() {
        Feature::Saturating => ty.lane_bits() <= 16,
        Feature::Ctpop => ty == types::I8X16,
        Feature::SaturatingConversions | Feature::Copysign => false,
        Feature::Abs | Feature::MinMax => true,
        _ => ty.lane_type().is_float(),
    }
}
