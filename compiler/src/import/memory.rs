//! Loads, stores, allocas, pointer arithmetic, and the intrinsics that fill and copy memory.

use phidiff_ir::{
    self as ir, Aggregate, Align, BinaryOp, CastOp, DataLayout, Flags, Ordering, Target, Type,
};
use smallvec::SmallVec;

use super::{Importer, Result};
use crate::hir::{Access, Address, Op, Value};
use crate::ty::Ty;
use crate::{Fault, Pass};

const LAYOUT: DataLayout = Target::X86_32.layout(None);
/// Past this length a call is shorter, and a copy's pieces no longer fit in registers.
const MAX_INLINE_BYTES: u64 = 32;

pub fn access(ty: Ty, align: Align, ordering: Option<Ordering>, flags: Flags) -> Access {
    match align {
        _ if ordering.is_some() => Access::Atomic,
        _ if flags.contains(Flags::VOLATILE) => Access::Volatile,
        Some(align) if align < ty.size() => Access::Unaligned,
        _ => Access::Aligned,
    }
}

/// The integer that holds a mask's lanes in memory, one to a bit.
fn packed(mask: Ty) -> Ty {
    if mask == Ty::V16I1 { Ty::I16 } else { Ty::I8 }
}

/// The offsets and types of the accesses that cover `length` bytes, with none wider than `widest`.
fn pieces(length: u32, widest: Ty) -> SmallVec<[(i32, Ty); 8]> {
    let mut pieces = SmallVec::new();
    let mut offset = 0;
    for ty in [widest, Ty::I32, Ty::I16, Ty::I8] {
        while length - offset >= ty.size() {
            pieces.push((offset as i32, ty));
            offset += ty.size();
        }
    }
    pieces
}

impl Importer<'_> {
    pub(super) fn load(&mut self, ty: Ty, ptr: Value, access: Access) -> Value {
        let load = Op::Load { address: Address::at(ptr, 0), access };
        if ty.is_mask() {
            let bits = self.emit(packed(ty), load);
            return self.emit(ty, Op::Cast(CastOp::Bitcast, bits));
        }
        let value = self.emit(ty, load);
        self.receive(value)
    }

    pub(super) fn store_ordered(&mut self, ptr: Value, value: Value, ordering: Option<Ordering>) {
        let ty = self.ty(value);
        let value = match ty.is_mask() {
            true => self.emit(packed(ty), Op::Cast(CastOp::Bitcast, value)),
            false => value,
        };
        self.effect(Op::Store { address: Address::at(ptr, 0), value, atomic: ordering.is_some() });
        ordering.into_iter().for_each(|ordering| self.fence(ordering));
    }

    pub(super) fn alloca(
        &mut self,
        ty: Type,
        count: Option<ir::Value>,
        align: Align,
    ) -> Result<Value> {
        let element_size = LAYOUT.size(ty);
        let count = count.map(|count| self.value(count)).transpose()?;
        let size = match count.filter(|count| self.function.bits(*count).is_none()) {
            Some(count) => {
                let count = self.resize(count, Ty::I32, false);
                self.scale(count, element_size)
            }
            None => {
                let count = count.and_then(|count| self.function.bits(count)).unwrap_or(1);
                self.number(Ty::I32, element_size.wrapping_mul(count))
            }
        };
        let align = align.unwrap_or(LAYOUT.align(ty) as u32);
        Ok(self.emit(Ty::I32, Op::Alloca { size, align }))
    }

    fn scale(&mut self, value: Value, factor: u64) -> Value {
        match factor as u32 {
            1 => value,
            factor if factor.is_power_of_two() => {
                self.with_number(BinaryOp::Shl, value, factor.ilog2().into())
            }
            _ => self.with_number(BinaryOp::Mul, value, factor),
        }
    }

    pub(super) fn element_pointer(
        &mut self,
        ty: Type,
        base: ir::Value,
        indices: &[ir::Value],
    ) -> Result<Value> {
        let mut pointer = self.value(base)?;
        let mut offset = 0u64;
        let mut outer: Option<Type> = None;
        for &index in indices {
            let constant = self.body.as_constant(index).and_then(ir::Constant::signed);
            let element = match (outer.map(Type::aggregate), constant) {
                (None, _) => ty,
                (Some(Some(Aggregate::Array(element, _))), _) => *element,
                (Some(Some(Aggregate::Struct { fields, packed })), Some(field)) => {
                    let range = LAYOUT.field_ranges(fields, *packed).nth(field as usize);
                    offset = offset.wrapping_add(range.expect("the field exists").start);
                    outer = Some(fields[field as usize]);
                    continue;
                }
                _ => return Err("`getelementptr` into a vector".into()),
            };
            outer = Some(element);
            let stride = LAYOUT.size(element);
            if let Some(index) = constant {
                offset = offset.wrapping_add(stride.wrapping_mul(index as u64));
                continue;
            }
            let index = self.value(index)?;
            let index = self.resize(index, Ty::I32, true);
            let distance = self.scale(index, stride);
            pointer = self.binary(BinaryOp::Add, pointer, distance);
        }
        Ok(if offset == 0 { pointer } else { self.with_number(BinaryOp::Add, pointer, offset) })
    }

    fn inline_length(&self, length: Value) -> Option<u32> {
        let length = self.function.bits(length).filter(|length| *length <= MAX_INLINE_BYTES)?;
        self.options.runs(Pass::InlineMemory).then_some(length as u32)
    }

    fn call_memory_helper(&mut self, name: &'static str, [to, source, length]: [Value; 3]) {
        let args = [to, self.resize(source, Ty::I32, false), self.resize(length, Ty::I32, false)];
        let call = self.helper_op(name, &args);
        self.effect(call);
    }

    pub(super) fn copy_memory(&mut self, helper: &'static str, [to, from, length]: [Value; 3]) {
        let Some(length) = self.inline_length(length) else {
            return self.call_memory_helper(helper, [to, from, length]);
        };
        // All loads come first, so the two areas may overlap.
        let loaded: SmallVec<[_; 8]> = (pieces(length, Ty::V16I8).into_iter())
            .map(|(offset, ty)| {
                let address = Address::at(from, offset);
                (offset, self.emit(ty, Op::Load { address, access: Access::Unaligned }))
            })
            .collect();
        for (offset, value) in loaded {
            self.effect(Op::Store { address: Address::at(to, offset), value, atomic: false });
        }
    }

    pub(super) fn fill_memory(&mut self, [to, byte, length]: [Value; 3]) {
        const ONES: u64 = 0x0101_0101;
        let Some(length) = self.inline_length(length) else {
            return self.call_memory_helper("memset", [to, byte, length]);
        };
        let signed = self.options.faults.contains(Fault::MemsetSignSmear);
        let word = match self.function.bits(byte) {
            Some(byte) => {
                let byte = if signed { byte as i8 as u64 } else { byte };
                self.number(Ty::I32, byte.wrapping_mul(ONES))
            }
            None => {
                let byte = self.resize(byte, Ty::I32, signed);
                self.with_number(BinaryOp::Mul, byte, ONES)
            }
        };
        let constant = self.function.bits(word);
        for (offset, ty) in pieces(length, if constant.is_some() { Ty::V4I32 } else { Ty::I32 }) {
            let value = match constant {
                Some(bits) => self.number(ty, bits),
                None => self.resize(word, ty, false),
            };
            self.effect(Op::Store { address: Address::at(to, offset), value, atomic: false });
        }
    }
}
