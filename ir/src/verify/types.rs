//! Types, signatures, constants and globals, each on its own.

use super::{Check, require};
use crate::{
    Align, Body, Constant, Global, Initializer, Lane, MAX_INT_BITS, MAX_VECTOR_BITS, Module,
    Promises, Scalar, Signature, Symbol, Type, Value,
};

pub(super) fn same(expected: Type, found: Type) -> Check {
    same_result(Some(expected), Some(found))
}

pub(super) fn same_result(expected: Option<Type>, found: Option<Type>) -> Check {
    let name = |ty: Option<Type>| ty.map_or("void".to_owned(), |ty| ty.to_string());
    require!(expected == found, "expected `{}`, found `{}`", name(expected), name(found));
    Ok(())
}

pub(super) fn fits(bits: u128, ty: Scalar) -> bool {
    128 - bits.leading_zeros() <= ty.fixed_bits().unwrap_or(64)
}

pub(super) fn align(align: Align) -> Check {
    require!(align.is_none_or(u32::is_power_of_two), "an alignment must be a power of two");
    Ok(())
}

fn value_type(ty: Type) -> Check {
    require!(!ty.is_aggregate() || ty.is_pair(), "`{ty}` cannot be a value");
    // A pointer is at least this wide.
    let bits = ty.element().fixed_bits().unwrap_or(32);
    let lanes = ty.unpaired().unwrap_or(ty).lanes() as u32;
    require!(
        (1..=MAX_INT_BITS).contains(&bits) && (1..=MAX_VECTOR_BITS).contains(&(bits * lanes)),
        "`{ty}` is empty or too wide"
    );
    Ok(())
}

pub(super) fn memory_type(ty: Type) -> Check {
    match ty.aggregate() {
        None => value_type(ty),
        Some(aggregate) => aggregate.member_types().iter().copied().try_for_each(memory_type),
    }
}

pub(super) fn signature(signature: &Signature) -> Check {
    signature.params.iter().chain(&signature.result).try_for_each(|param| {
        let ty = param.ty;
        require!(param.extension.is_none() || ty.is_int(), "`{ty}` cannot be extended");
        value_type(ty)?;
        param.promises.iter().try_for_each(|it| promises(it, ty))
    })
}

pub(super) fn promises(promises: &Promises, ty: Type) -> Check {
    let of_pointer = promises.non_null || promises.align.is_some() || promises.dereferenceable > 0;
    require!(!of_pointer || ty.is_ptr(), "`{ty}` has an attribute that is for pointers");
    for &(start, end) in &promises.ranges {
        require!(
            ty.is_int() && start != end && fits(start | end, ty.element()),
            "the range from {start} to {end} does not suit `{ty}`"
        );
    }
    align(promises.align)
}

pub(super) fn value(module: &Module, body: &Body, value: Value) -> Check {
    require!(body.values.is_valid(value), "there is no value {value}");
    body.as_constant(value).map_or_else(|| value_type(body.ty(value)), |it| constant(module, it))
}

fn constant(module: &Module, constant: &Constant) -> Check {
    let ty = constant.ty;
    value_type(ty)?;
    require!(constant.lanes.len() == ty.lanes(), "a constant `{ty}` has the wrong lane count");
    for (index, lane) in constant.lanes.iter().enumerate() {
        let element = ty.lane_type(index);
        match *lane {
            Lane::Bits(bits) => {
                require!(fits(bits, element), "{bits} does not fit `{element}`");
            }
            Lane::Address { symbol, .. } => {
                let space = match symbol {
                    Symbol::Global(id) => module.globals.get(id).map(|it| it.address_space),
                    Symbol::Function(id) => module.functions.get(id).map(|_| 0),
                };
                let space = space.ok_or("a constant names a symbol that does not exist")?;
                require!(
                    [Scalar::I32, Scalar::I64, Scalar::Ptr(space)].contains(&element),
                    "`{element}` cannot hold the address of `@{}`",
                    module.name(symbol)
                );
            }
            Lane::Undef | Lane::Poison => {}
        }
    }
    Ok(())
}

pub(super) fn global(module: &Module, global: &Global) -> Check {
    memory_type(global.ty)?;
    align(global.align)?;
    global.initializer.iter().try_for_each(|it| initializer(module, global.ty, it))
}

fn initializer(module: &Module, ty: Type, contents: &Initializer) -> Check {
    let has_fields = |count| ty.is_aggregate() && ty.fields().take(count + 1).count() == count;
    match contents {
        Initializer::Zero | Initializer::Undef => Ok(()),
        Initializer::Value(value) if !ty.is_aggregate() => {
            same(ty, value.ty)?;
            constant(module, value)
        }
        Initializer::Bytes(bytes) if ty == Type::array(Type::I8, bytes.len() as u64) => Ok(()),
        Initializer::Aggregate(parts) if has_fields(parts.len()) => {
            ty.fields().zip(parts).try_for_each(|(ty, part)| initializer(module, ty, part))
        }
        _ => Err(format!("the initializer does not fit `{ty}`")),
    }
}
