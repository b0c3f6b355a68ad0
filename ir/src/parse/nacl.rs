//! PNaCl's `llvm.nacl.atomic.*` intrinsics, which are the ordinary atomic instructions.

use super::{
    body::{BodyParser, Meaning},
    cursor::Parse,
};
use crate::{Constant, Flags, Op, Ordering, RmwOp, Type, Value};

/// By their codes, which start at 1.
const OPERATIONS: [RmwOp; 6] =
    [RmwOp::Add, RmwOp::Sub, RmwOp::Or, RmwOp::And, RmwOp::Xor, RmwOp::Xchg];

/// Subzero's own tests hold that an intrinsic that writes takes no weaker order.
const WRITE_ORDERS: &[(u128, Ordering)] = &[(6, Ordering::SeqCst)];
const LOAD_ORDERS: &[(u128, Ordering)] = &[(3, Ordering::Acquire), (6, Ordering::SeqCst)];
const FENCE_ORDERS: &[(u128, Ordering)] =
    &[(3, Ordering::Acquire), (4, Ordering::Release), (5, Ordering::AcqRel), (6, Ordering::SeqCst)];

impl BodyParser<'_, '_> {
    pub fn nacl_atomic(
        &mut self,
        operation: &str,
        args: &[Value],
        result: Option<Type>,
        start: usize,
    ) -> Parse<Meaning> {
        self.parser.obsolete = true;
        let invalid = |message: String| self.parser.invalid(start, message);
        let number = |value: Value, what: &str| {
            let bits = self.body.as_constant(value).and_then(Constant::bits);
            bits.ok_or_else(|| invalid(format!("the {what} must be a constant")))
        };
        let order = |value: Value, allowed: &[(u128, Ordering)]| {
            let code = number(value, "memory order")?;
            allowed.iter().find(|(known, _)| *known == code).map(|(_, it)| *it).ok_or_else(|| {
                let codes: Vec<_> = allowed.iter().map(|(n, it)| format!("{n} ({it})")).collect();
                let codes = codes.join(" or ");
                invalid(format!(
                    "the memory order of this atomic {operation} is {code}, not {codes}"
                ))
            })
        };
        let size = |ty: Type| ty.element().fixed_bits().map(|bits| bits.div_ceil(8));
        let op = match (operation, args, result) {
            ("load", &[ptr, code], Some(ty)) => {
                let ordering = Some(order(code, LOAD_ORDERS)?);
                Op::Load { ptr, align: size(ty), ordering, promises: None }
            }
            ("store", &[value, ptr, code], None) => {
                let ordering = Some(order(code, WRITE_ORDERS)?);
                Op::Store { value, ptr, align: size(self.body.ty(value)), ordering }
            }
            ("rmw", &[which, ptr, value, code], Some(_)) => {
                let which = number(which, "operation")?;
                let op = (1..).zip(OPERATIONS).find(|(known, _)| *known == which).map(|it| it.1);
                let unknown = || invalid(format!("the atomic operation is {which}, not 1 to 6"));
                let op = op.ok_or_else(unknown)?;
                Op::AtomicRmw { op, ptr, value, ordering: order(code, WRITE_ORDERS)? }
            }
            ("cmpxchg", &[ptr, expected, new, success, failure], Some(ty)) => {
                let (success, failure) =
                    (order(success, WRITE_ORDERS)?, order(failure, WRITE_ORDERS)?);
                let exchange = Op::CmpXchg { ptr, expected, new, success, failure };
                return Ok(self.old_value(exchange, Flags::empty(), ty));
            }
            ("fence", &[code], None) => Op::Fence(order(code, FENCE_ORDERS)?),
            ("fence.all", [], None) => Op::Fence(Ordering::SeqCst),
            ("is.lock.free", &[bytes, _], Some(Type::I1)) => {
                let is_free = matches!(number(bytes, "byte size")?, 1 | 2 | 4 | 8);
                return Ok(Meaning::Constant(Constant::from_bits(Type::I1, is_free.into())));
            }
            _ => return Err(invalid("no atomic intrinsic has this name and type".to_owned())),
        };
        Ok(Meaning::Inst(op, Flags::empty(), result))
    }
}
