//! Which bits of a register or stack slot the convention defines, for the harness and for any other
//! caller that must give and demand just as much.

use phidiff_ir::{Extension, Param, Scalar, Signature, Target, Type};
use phidiff_oracle::harness_can_call;

use super::{Cursor, Isa, Slot};
use crate::Abi;

/// How a lane is widened in its slot. The bits above are anyone's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DefinedBits {
    pub extension: Extension,
    /// How many bits compiled code may count on when it receives the value.
    pub given: u32,
    /// How many it must define when it hands the value over.
    pub demanded: u32,
}

impl DefinedBits {
    /// For one of a signature's arguments, or else its result. `None` unless [`c_can_call`] it.
    pub fn of(target: Target, signature: &Signature, argument: Option<usize>) -> Option<Self> {
        let isa = Isa::of(target).filter(|_| c_can_call(target, signature))?;
        let mut cursor = Cursor::new(isa, Abi::C);
        let result =
            signature.result.iter().map(|it| (it, (isa.result)(&mut cursor, it.ty))).next();
        let mut params = signature.params.iter().map(|it| (it, (isa.argument)(&mut cursor, it.ty)));
        let (param, placement) = match argument {
            Some(index) => params.nth(index)?,
            None => result?,
        };
        Some(Self::in_slot(isa, param, placement.lane(0, 1), argument.is_none()))
    }

    pub(crate) fn in_slot(isa: &Isa, param: &Param, slot: Slot, is_result: bool) -> Self {
        let width = isa.target.scalar_bits(param.ty.element());
        match param.extension.filter(|_| matches!(param.ty, Type::Scalar(Scalar::Int(_)))) {
            Some(extension) => {
                let bits = isa.extension.bits(slot, is_result).max(width);
                Self { extension, given: bits, demanded: bits }
            }
            None => {
                let given = if param.ty == Type::I1 { isa.extension.given_bool } else { width };
                Self { extension: Extension::Zero, given, demanded: width }
            }
        }
    }
}

/// Whether C passes this signature's values where LLVM IR does.
pub fn c_can_call(target: Target, signature: &Signature) -> bool {
    let has_vector = signature.params.iter().chain(&signature.result).any(|it| it.ty.is_vector());
    harness_can_call(target, signature)
        && (!has_vector || Isa::of(target).is_none_or(|isa| isa.passes_vectors_as_c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extension_depends_on_where_the_value_lies() {
        let params = ["i64"; 7].join(", ");
        let text = format!("declare signext i8 @f(i8 signext, {params}, i8 signext, i1)");
        let module = phidiff_ir::parse(&text).unwrap().case.module;
        let signature = &module.functions.values().next().unwrap().signature;
        let given = |target| {
            [None, Some(0), Some(8), Some(9)]
                .map(|at| DefinedBits::of(target, signature, at).unwrap().given)
        };
        assert_eq!(given(Target::X86_64), [8, 32, 32, 1]);
        assert_eq!(given(Target::Aarch64), [32, 32, 8, 8]);
    }
}
