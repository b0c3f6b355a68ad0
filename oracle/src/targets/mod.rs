//! What differs between targets: calling conventions, registers and relocations.

use phidiff_ir::{Convention, Scalar, Signature, Target, Type};

/// Whether the harness can make a call of this signature, and answer one to an outside function.
/// Other types have no stable convention.
pub fn harness_can_call(target: Target, signature: &Signature) -> bool {
    let mut values = signature.params.iter().chain(&signature.result);
    signature.convention == Convention::C && values.all(|value| harness_can_pass(target, value.ty))
}

/// Whether the harness can pass and return a value of this type.
pub fn harness_can_pass(target: Target, ty: Type) -> bool {
    match ty {
        Type::Scalar(Scalar::Int(bits)) => matches!(bits, 1 | 8 | 16 | 32 | 64),
        Type::Scalar(_) => true,
        Type::Vector(Scalar::I1, lanes) => target == Target::X86_32 && matches!(lanes, 4 | 8 | 16),
        Type::Vector(Scalar::Int(8 | 16 | 32 | 64) | Scalar::Float | Scalar::Double, _) => {
            target.bits(ty) == 128
        }
        Type::Vector(..) | Type::Pair(_) | Type::VectorPair(..) => false,
    }
}
