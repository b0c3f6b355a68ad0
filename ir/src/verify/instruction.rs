//! The operands, result and flags that each instruction takes.

use super::{
    Check, require,
    types::{self, same, same_result},
};
use crate::{Align, BinaryOp, Body, CastOp, Flags, Inst, Op, Ordering, RmwOp, Scalar, Type, Value};

pub(super) fn check(body: &Body, inst: &Inst) -> Check {
    let stated = inst.result.map(|result| body.ty(result));
    same_result(result_type(body, &inst.op, stated)?, stated)?;
    let unfit = inst.flags - allowed_flags(&inst.op, stated);
    let name = unfit.iter_names().next().map_or("", |(name, _)| name);
    require!(unfit.is_empty(), "`{}` cannot be `{}`", inst.op.mnemonic(), name.to_lowercase());
    Ok(())
}

fn allowed_flags(op: &Op, result: Option<Type>) -> Flags {
    use BinaryOp::*;
    const WRAP: Flags = Flags::NUW.union(Flags::NSW);
    let if_float =
        if result.is_some_and(Type::is_float) { Flags::FAST_MATH } else { Flags::empty() };
    match op {
        Op::Binary { op: Add | Sub | Mul | Shl, .. } | Op::Cast { op: CastOp::Trunc, .. } => WRAP,
        Op::Binary { op: UDiv | SDiv | LShr | AShr, .. } => Flags::EXACT,
        Op::Binary { op: Or, .. } => Flags::DISJOINT,
        Op::Binary { .. } | Op::FNeg(_) | Op::Select { .. } => if_float,
        Op::Cast { op: CastOp::ZExt | CastOp::UiToFp, .. } => Flags::NNEG,
        Op::ICmp { .. } => Flags::SAMESIGN,
        Op::FCmp { .. } => Flags::FAST_MATH,
        Op::GetElementPtr { .. } => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        Op::Load { ordering: None, .. } => Flags::VOLATILE | Flags::INVARIANT | Flags::NONTEMPORAL,
        Op::Load { .. } => Flags::VOLATILE | Flags::INVARIANT,
        Op::Store { ordering: None, .. } => Flags::VOLATILE | Flags::NONTEMPORAL,
        Op::Store { .. } | Op::AtomicRmw { .. } => Flags::VOLATILE,
        Op::CmpXchg { .. } => Flags::VOLATILE | Flags::WEAK,
        Op::Call { .. } => Flags::TAIL,
        Op::Intrinsic { intrinsic, .. } => {
            Flags::TAIL | if_float | intrinsic.row().immediate_flag.unwrap_or_default()
        }
        Op::Cast { .. }
        | Op::Freeze(_)
        | Op::ExtractElement { .. }
        | Op::InsertElement { .. }
        | Op::ShuffleVector { .. }
        | Op::ExtractValue { .. }
        | Op::InsertValue { .. }
        | Op::Alloca { .. }
        | Op::Fence(_) => Flags::empty(),
    }
}

/// The type of the result, which is `stated` where the operands leave it open.
fn result_type(body: &Body, op: &Op, stated: Option<Type>) -> Check<Option<Type>> {
    let ty = |value: &Value| body.ty(*value);
    let stated_value = || stated.ok_or("the instruction needs a result");
    let both = |lhs, rhs, suits: bool| {
        require!(suits, "`{}` does not take `{}`", op.mnemonic(), ty(lhs));
        same(ty(lhs), ty(rhs)).map(|()| ty(lhs))
    };
    let result = match op {
        Op::Binary { op, lhs, rhs } if op.is_float() => both(lhs, rhs, ty(lhs).is_float())?,
        Op::Binary { lhs, rhs, .. } => both(lhs, rhs, ty(lhs).is_int())?,
        Op::FNeg(value) => both(value, value, ty(value).is_float())?,
        Op::Freeze(value) => ty(value),
        Op::Cast { op, value } => cast(*op, ty(value), stated_value()?)?,
        Op::ICmp { lhs, rhs, .. } => {
            both(lhs, rhs, ty(lhs).is_int() || ty(lhs).is_ptr())?.with_element(Scalar::I1)
        }
        Op::FCmp { lhs, rhs, .. } => both(lhs, rhs, ty(lhs).is_float())?.with_element(Scalar::I1),
        Op::Select { condition, if_true, if_false } => {
            let by_lane = ty(condition).is_vector() && ty(if_true).is_vector();
            let mask = if by_lane { ty(if_true).with_element(Scalar::I1) } else { Type::I1 };
            same(mask, ty(condition))?;
            both(if_true, if_false, true)?
        }
        Op::ExtractElement { vector, index } => lane_type(ty(vector), ty(index))?,
        Op::InsertElement { vector, element, index } => {
            same(lane_type(ty(vector), ty(index))?, ty(element))?;
            ty(vector)
        }
        Op::ShuffleVector { lhs, rhs, mask } => {
            let source = both(lhs, rhs, ty(lhs).is_vector())?;
            let exists = |lane: &u16| usize::from(*lane) < 2 * source.lanes();
            require!(mask.iter().flatten().all(exists), "the mask names a lane that is not there");
            Type::Vector(source.element(), mask.len().try_into().unwrap_or(0))
        }
        Op::ExtractValue { aggregate, field } => {
            ty(aggregate).field(*field).ok_or("expected a pair")?
        }
        Op::InsertValue { aggregate, value, field } => {
            same(ty(aggregate).field(*field).ok_or("expected a pair")?, ty(value))?;
            ty(aggregate)
        }
        Op::Alloca { ty: allocated, count, align } => {
            types::memory_type(*allocated)?;
            types::align(*align)?;
            count.iter().try_for_each(|count| integer(ty(count)))?;
            pointer(stated_value()?)?
        }
        Op::GetElementPtr { ty, base, indices } => element_pointer(body, *ty, *base, indices)?,
        Op::Call { callee, args, signature } => {
            pointer(ty(callee))?;
            types::signature(signature)?;
            require!(args.len() == signature.params.len(), "the arguments differ in number");
            signature
                .params
                .iter()
                .zip(args)
                .try_for_each(|(param, arg)| same(param.ty, ty(arg)))?;
            return Ok(signature.result.as_ref().map(|result| result.ty));
        }
        Op::Intrinsic { intrinsic, args } => {
            let args: smallvec::SmallVec<[Type; 4]> = args.iter().map(ty).collect();
            let suits = intrinsic.shape().accepts(&args, stated);
            require!(suits, "these types do not suit `llvm.{intrinsic}`");
            return Ok(stated);
        }
        Op::Load { .. }
        | Op::Store { .. }
        | Op::AtomicRmw { .. }
        | Op::CmpXchg { .. }
        | Op::Fence(_) => return access(body, op, stated),
    };
    Ok(Some(result))
}

fn integer(ty: Type) -> Check {
    require!(ty.is_scalar() && ty.is_int(), "expected an integer, found `{ty}`");
    Ok(())
}

fn pointer(ty: Type) -> Check<Type> {
    require!(ty.is_scalar() && ty.is_ptr(), "expected a pointer, found `{ty}`");
    Ok(ty)
}

fn lane_type(vector: Type, index: Type) -> Check<Type> {
    require!(vector.is_vector(), "expected a vector, found `{vector}`");
    integer(index).map(|()| vector.element().into())
}

fn cast(op: CastOp, from: Type, to: Type) -> Check<Type> {
    let (source, target) = (from.element().fixed_bits(), to.element().fixed_bits());
    let suits = match op {
        CastOp::Trunc => from.is_int() && to.is_int() && source > target,
        CastOp::ZExt | CastOp::SExt => from.is_int() && to.is_int() && source < target,
        CastOp::FpTrunc => from.is_float() && to.is_float() && source > target,
        CastOp::FpExt => from.is_float() && to.is_float() && source < target,
        CastOp::FpToUi | CastOp::FpToSi => from.is_float() && to.is_int(),
        CastOp::UiToFp | CastOp::SiToFp => from.is_int() && to.is_float(),
        CastOp::PtrToInt => from.is_ptr() && to.is_int(),
        CastOp::IntToPtr => from.is_int() && to.is_ptr(),
        CastOp::Bitcast if from.is_aggregate() || to.is_aggregate() => false,
        CastOp::Bitcast => match source.zip(target) {
            Some((source, target)) => source * from.lanes() as u32 == target * to.lanes() as u32,
            None => from.element() == to.element() && from.lanes() == to.lanes(),
        },
    };
    let keeps_shape = op == CastOp::Bitcast || from.with_element(to.element()) == to;
    require!(suits && keeps_shape, "`{op}` cannot turn `{from}` into `{to}`");
    Ok(to)
}

fn element_pointer(body: &Body, ty: Type, base: Value, indices: &[Value]) -> Check<Type> {
    types::memory_type(ty)?;
    let mut result = body.ty(base);
    require!(result.is_ptr(), "expected a pointer, found `{result}`");
    for index in indices.iter().map(|index| body.ty(*index)) {
        require!(index.is_int(), "expected an integer index, found `{index}`");
        if index.is_vector() {
            require!(result.is_scalar() || result.lanes() == index.lanes(), "lane counts differ");
            result = index.with_element(result.element());
        }
    }
    require!(body.indexed_type(ty, indices).is_some(), "the indices do not fit `{ty}`");
    Ok(result)
}

/// Loads, stores, atomics and fences.
fn access(body: &Body, op: &Op, stated: Option<Type>) -> Check<Option<Type>> {
    use Ordering::*;
    let ty = |value: &Value| body.ty(*value);
    let order = |ordering: &Ordering, forbidden: &[Ordering]| {
        require!(!forbidden.contains(ordering), "`{}` cannot be `{ordering}` here", op.mnemonic());
        Ok(())
    };
    match op {
        Op::Load { ptr, align, ordering, promises } => {
            let loaded = stated.ok_or("a load needs a result")?;
            ordering.iter().try_for_each(|it| order(it, &[Release, AcqRel]))?;
            promises.iter().try_for_each(|it| types::promises(it, loaded))?;
            plain_access(ty(ptr), loaded, *align, ordering.is_some()).map(|()| stated)
        }
        Op::Store { value, ptr, align, ordering } => {
            ordering.iter().try_for_each(|it| order(it, &[Acquire, AcqRel]))?;
            plain_access(ty(ptr), ty(value), *align, ordering.is_some()).map(|()| None)
        }
        Op::AtomicRmw { op, ptr, value, ordering } => {
            order(ordering, &[Unordered])?;
            require!(*op == RmwOp::Xchg || ty(value).is_int(), "`{op}` needs an integer");
            atomic_cell(ty(ptr), ty(value)).map(|()| Some(ty(value)))
        }
        Op::CmpXchg { ptr, expected, new, success, failure } => {
            order(success, &[Unordered])?;
            order(failure, &[Unordered, Release, AcqRel])?;
            same(ty(expected), ty(new))?;
            require!(!ty(new).is_float(), "`cmpxchg` needs an integer or a pointer");
            atomic_cell(ty(ptr), ty(new)).map(|()| Some(ty(new).paired()))
        }
        Op::Fence(ordering) => order(ordering, &[Unordered, Monotonic]).map(|()| None),
        _ => unreachable!("`{}` is no access", op.mnemonic()),
    }
}

fn plain_access(ptr: Type, ty: Type, align: Align, atomic: bool) -> Check {
    require!(!ty.is_aggregate(), "`{ty}` cannot be in memory");
    require!(!atomic || align.is_some(), "an atomic load or store must state its alignment");
    types::align(align)?;
    if atomic { atomic_cell(ptr, ty) } else { pointer(ptr).map(drop) }
}

fn atomic_cell(ptr: Type, ty: Type) -> Check {
    let whole_bytes = ty.element().fixed_bits().is_none_or(|it| it >= 8 && it.is_power_of_two());
    require!(ty.is_scalar() && whole_bytes, "`{ty}` cannot be accessed atomically");
    pointer(ptr).map(drop)
}
