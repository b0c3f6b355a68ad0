//! Integer arithmetic that a target lacks. The caller drops the bits above the result's width.

use phidiff_ir::Type;

use super::{FunctionKind, INTEGER_MODES, Library, signed};
use crate::exec::Cause;

pub fn add_to(library: &mut Library) {
    for (bits, mode) in INTEGER_MODES {
        add_divisions(library, bits, mode);
        add_multiplications(library, bits, mode);
        add_shifts(library, bits, mode);
        add_bit_counts(library, bits, mode);
    }
}

fn add_divisions(library: &mut Library, bits: u16, mode: &str) {
    type Division = fn(u128, u128, u16) -> u128;
    let divisions: [(&str, Division); 4] = [
        ("udiv", |a, b, _| a / b),
        ("umod", |a, b, _| a % b),
        ("div", |a, b, bits| signed(a, bits).wrapping_div(signed(b, bits)) as u128),
        ("mod", |a, b, bits| signed(a, bits).wrapping_rem(signed(b, bits)) as u128),
    ];
    let ty = Type::int(bits);
    for (name, divide) in divisions {
        let signature = (&[ty; 2][..], Some(ty));
        library.add(
            format!("__{name}{mode}3"),
            signature,
            FunctionKind::Ordinary,
            move |[a, b, ..], _| {
                if b == 0 { Err(Cause::Division.into()) } else { Ok(divide(a, b, bits)) }
            },
        );
    }
}

fn add_multiplications(library: &mut Library, bits: u16, mode: &str) {
    let ty = Type::int(bits);
    library.add_pure(format!("__mul{mode}3"), &[ty; 2], ty, |[a, b, ..]| a.wrapping_mul(b));
    let signature = (&[ty, ty, Type::PTR][..], Some(ty));
    library.add(
        format!("__mulo{mode}4"),
        signature,
        FunctionKind::Ordinary,
        move |args, memory| {
            let (product, wrapped) = signed(args[0], bits).overflowing_mul(signed(args[1], bits));
            let overflow = wrapped || !matches!(product >> (bits - 1), 0 | -1);
            memory.store(args[2] as u64, 4, overflow.into()).map(|()| product as u128)
        },
    );
}

fn add_shifts(library: &mut Library, bits: u16, mode: &str) {
    let ty = Type::int(bits);
    // An amount that fits the width fits a byte, and LLVM has passed it as one.
    let params = [ty, Type::I8];
    library.add_pure(format!("__ashl{mode}3"), &params, ty, |[a, n, ..]| a.wrapping_shl(n as u32));
    library.add_pure(format!("__lshr{mode}3"), &params, ty, |[a, n, ..]| a.wrapping_shr(n as u32));
    library.add_pure(format!("__ashr{mode}3"), &params, ty, move |[a, n, ..]| {
        signed(a, bits).wrapping_shr(n as u32) as u128
    });
}

fn add_bit_counts(library: &mut Library, bits: u16, mode: &str) {
    let (ty, spare) = (Type::int(bits), 128 - u32::from(bits));
    let mut add = |name: &str, count: fn(u128, u32) -> u32| {
        library.add_pure(format!("__{name}{mode}2"), &[ty], Type::I32, move |[a, ..]| {
            count(a, spare).into()
        });
    };
    add("popcount", |a, _| a.count_ones());
    add("parity", |a, _| a.count_ones() % 2);
    add("clz", |a, spare| a.leading_zeros() - spare);
    add("ctz", |a, spare| a.trailing_zeros().min(128 - spare));
    library.add_pure(format!("__bswap{mode}2"), &[ty], ty, move |[a, ..]| a.swap_bytes() >> spare);
}
