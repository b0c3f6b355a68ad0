//! The mangled names and the immediate operands of intrinsics.

use std::fmt::{self, Display, Formatter, from_fn};

use super::{
    function::FunctionSyntax,
    syntax::{Syntax, list},
};
use crate::{Body, Flags, Inst, Intrinsic, Op, Scalar, Type, TypeShape, Value};

#[derive(Clone, Copy)]
enum Argument {
    Operand(Value),
    Flag(bool),
    /// The size of a lifetime marker's object. LLVM 22 has dropped it, but still reads it.
    WholeObject,
}

fn arguments(
    intrinsic: Intrinsic,
    args: &[Value],
    flags: Flags,
) -> impl Iterator<Item = Argument> + Clone {
    let is_marker = intrinsic.shape() == TypeShape::Lifetime;
    let last = intrinsic.row().immediate_flag.map(|flag| Argument::Flag(flags.contains(flag)));
    let operands = args.iter().copied().map(Argument::Operand);
    is_marker.then_some(Argument::WholeObject).into_iter().chain(operands).chain(last)
}

/// Everything after `call` and its flags.
pub(super) fn write_call(
    f: &mut Formatter,
    function: &FunctionSyntax,
    inst: &Inst,
    intrinsic: Intrinsic,
    args: &[Value],
) -> fmt::Result {
    let arguments = list(arguments(intrinsic, args, inst.flags), |argument| {
        from_fn(move |f| match argument {
            Argument::Operand(value) => function.typed(value).fmt(f),
            Argument::Flag(set) => write!(f, "i1 {set}"),
            Argument::WholeObject => f.write_str("i64 -1"),
        })
    });
    write!(f, "{}({arguments})", head(function.syntax, function.body, inst, intrinsic, args))
}

/// The line that declares the intrinsic that an instruction calls.
pub(super) fn declaration(syntax: Syntax, body: &Body, inst: &Inst) -> Option<String> {
    let Op::Intrinsic { intrinsic, args } = &inst.op else { return None };
    let types = list(arguments(*intrinsic, args, inst.flags), |argument| {
        syntax.ty(match argument {
            Argument::Operand(value) => body.ty(value),
            Argument::Flag(_) => Type::I1,
            Argument::WholeObject => Type::I64,
        })
    });
    Some(format!("declare {}({types})\n", head(syntax, body, inst, *intrinsic, args)))
}

/// The result type and the name.
fn head(
    syntax: Syntax,
    body: &Body,
    inst: &Inst,
    intrinsic: Intrinsic,
    args: &[Value],
) -> impl Display {
    let result = inst.result.map(|result| body.ty(result));
    let operands = [0, 1, 2].map(|index| args.get(index).map(|arg| body.ty(*arg)));
    let mangled = intrinsic.shape().mangled_types(syntax.llvm, operands, result);
    from_fn(move |f| {
        write!(f, "{} @llvm.{intrinsic}", syntax.result_type(result))?;
        mangled.clone().try_for_each(|ty| write_suffix(f, syntax, ty))
    })
}

fn write_suffix(f: &mut Formatter, syntax: Syntax, ty: Type) -> fmt::Result {
    f.write_str(".")?;
    if let Type::Vector(_, lanes) = ty {
        write!(f, "v{lanes}")?;
    }
    match ty.element() {
        Scalar::Int(bits) => write!(f, "i{bits}"),
        Scalar::Float(kind) => f.write_str(kind.suffix()),
        Scalar::Ptr(space) if syntax.typed_pointers() => write!(f, "p{space}i8"),
        Scalar::Ptr(space) => write!(f, "p{space}"),
    }
}
