//! Constant expressions, which are read as far as they come to a number or a symbol and an offset.

use strum::VariantArray;

use super::cursor::{Parse, Parser};
use crate::{BinaryOp, CastOp, Constant, Lane, Scalar, Target, Type};

/// Offsets that keep the address of any symbol within 32 bits.
const NEAR: std::ops::Range<i64> = -(1 << 27)..1 << 27;

impl Parser<'_> {
    pub fn expression(&mut self, ty: Type) -> Parse<Constant> {
        let (start, unknown) = (self.start(), self.expected(&format!("a value of type `{ty}`")));
        let operator = self.bump();
        let promises = self.start();
        while ["inbounds", "nusw", "nuw", "nsw"].iter().any(|flag| self.eat(flag)) {
            self.erase(promises);
        }
        let value = if self.peek() != "(" {
            let is_known = self.peek_at(1) == "(" || self.peek().starts_with('@');
            if !is_known {
                return Err(unknown);
            }
            None
        } else if let Ok(op) = operator.parse() {
            self.parenthesized(|parser| parser.constant_cast(op))?
        } else if let Ok(op @ (BinaryOp::Add | BinaryOp::Sub)) = operator.parse() {
            self.parenthesized(|parser| parser.constant_sum(op))?
        } else if operator == "getelementptr" {
            self.parenthesized(Self::constant_address)?
        } else {
            None
        };
        let value = value.filter(|value| !self.may_wrap(value));
        let value = value.ok_or_else(|| self.unsupported(start, "constant expression"))?;
        self.check_type(start, ty, value.ty).map(|()| value)
    }

    /// Whether this is an `i64` address whose upper half depends on where the offset was added:
    /// to a 32-bit pointer, or to the number.
    fn may_wrap(&self, value: &Constant) -> bool {
        let is_far =
            |lane: &Lane| matches!(lane, Lane::Address { offset, .. } if !NEAR.contains(offset));
        !self.in_header
            && self.layout.is_none_or(|target| target.pointer_bits() == 32)
            && value.ty.element() == Scalar::I64
            && value.lanes.iter().any(is_far)
    }

    fn constant_cast(&mut self, op: CastOp) -> Parse<Option<Constant>> {
        let Constant { ty: from, lanes } = self.typed_constant()?;
        self.expect("to")?;
        let ty = self.value_type()?;
        let holds_address = |ty: Type| matches!(ty.element(), Scalar::I32 | Scalar::I64);
        // Wider numbers would depend on the width of a pointer.
        let is_narrow = !lanes.iter().any(|it| matches!(it, Lane::Bits(bits) if bits >> 32 != 0));
        let keeps_lanes = match op {
            CastOp::Bitcast => from.element().fixed_bits() == ty.element().fixed_bits(),
            CastOp::IntToPtr => from.is_int() && ty.is_ptr() && (is_narrow || holds_address(from)),
            CastOp::PtrToInt => from.is_ptr() && holds_address(ty) && is_narrow,
            _ => false,
        };
        Ok((keeps_lanes && from.lanes() == ty.lanes()).then_some(Constant { ty, lanes }))
    }

    fn constant_sum(&mut self, op: BinaryOp) -> Parse<Option<Constant>> {
        let lhs = self.typed_constant()?;
        self.expect(",")?;
        let rhs = self.constant_of(lhs.ty)?;
        Ok(match (op, lhs.signed(), rhs.signed()) {
            (BinaryOp::Add, _, Some(step)) => moved(&lhs, step),
            (BinaryOp::Add, Some(step), None) => moved(&rhs, step),
            (_, _, Some(step)) => moved(&lhs, step.wrapping_neg()),
            _ => None,
        })
    }

    fn constant_address(&mut self) -> Parse<Option<Constant>> {
        let start = self.start();
        let (ty, pointer) = self.element_and_pointer_types()?;
        let base = self.constant(pointer)?;
        let mut indices = Vec::new();
        while self.eat(",") {
            indices.push(self.typed_constant()?.signed());
        }
        let Some(indices) = indices.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let on = |target: Target| self.module.layout(target).index_offset(ty, &indices);
        let offset = on(self.layout.unwrap_or(Target::X86_64));
        if Target::VARIANTS.iter().any(|target| on(*target) != offset) {
            if self.layout.is_none() {
                let message = "this offset depends on the target: name one in a `; target:` line";
                return Err(self.reporter.unsupported(self.since(start), message));
            }
            self.used_layout = true;
        }
        Ok(offset.and_then(|step| moved(&base, step)))
    }

    /// The `T, ptr` of a `getelementptr`, or the `T*` that stood for it up to LLVM 3.6.
    pub fn element_and_pointer_types(&mut self) -> Parse<(Type, Type)> {
        let first = self.written_type()?;
        if self.eat(",") {
            return Ok((self.as_memory(&first)?, self.value_type()?));
        }
        self.obsolete = true;
        let pointee = first.pointee().ok_or_else(|| self.expected("`,`"))?;
        Ok((self.as_memory(pointee)?, self.as_value(&first)?))
    }
}

fn moved(base: &Constant, step: i128) -> Option<Constant> {
    match base.lanes[..] {
        [Lane::Bits(bits)] => Some(Constant::from_bits(base.ty, bits.wrapping_add(step as u128))),
        [Lane::Address { symbol, offset }] => {
            Some(Constant::address(base.ty, symbol, offset.wrapping_add(step as i64)))
        }
        _ => None,
    }
}
