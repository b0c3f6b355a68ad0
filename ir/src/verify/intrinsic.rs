//! The operand and result types of each intrinsic.

use super::{Check, require};
use crate::{Intrinsic, Type};

pub(super) fn check(intrinsic: Intrinsic, args: &[Type], result: Option<Type>) -> Check {
    require!(suits(intrinsic, args, result), "these types do not suit `llvm.{intrinsic}`");
    Ok(())
}

fn suits(intrinsic: Intrinsic, args: &[Type], result: Option<Type>) -> bool {
    use Intrinsic::*;
    let pointer = |ty: &Type| ty.is_scalar() && ty.is_ptr();
    let integer = |ty: &Type| ty.is_scalar() && ty.is_int();
    let bits = |ty: Type| ty.element().fixed_bits().unwrap_or(0);
    let Some(result) = result else {
        return match (intrinsic, args) {
            (Memcpy | Memmove, [to, from, size]) => pointer(to) && pointer(from) && integer(size),
            (Memset, [to, Type::I8, size]) => pointer(to) && integer(size),
            (StackRestore | LifetimeStart | LifetimeEnd, [address]) => pointer(address),
            (Trap, []) | (Assume, [Type::I1]) => true,
            _ => false,
        };
    };
    let repeats = |ty: Type, count| args.len() == count && args.iter().all(|arg| *arg == ty);
    let first = args.first().copied().unwrap_or(result);
    let same_shape = first.with_element(result.element()) == result;
    match intrinsic {
        Bswap => result.is_int() && repeats(result, 1) && bits(result).is_multiple_of(16),
        BitReverse | Ctpop | Ctlz | Cttz | Abs => result.is_int() && repeats(result, 1),
        SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat
        | Expect => result.is_int() && repeats(result, 2),
        Fshl | Fshr => result.is_int() && repeats(result, 3),
        SCmp | UCmp => {
            first.is_int() && repeats(first, 2) && result.is_int() && same_shape && bits(result) > 1
        }
        SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
            first.is_int() && repeats(first, 2) && result == first.paired()
        }
        ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMin | ReduceSMax
        | ReduceUMin | ReduceUMax => {
            first.is_vector() && integer(&result) && args == [first.with_element(result.element())]
        }
        Fabs | Sqrt | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven => {
            result.is_float() && repeats(result, 1)
        }
        CopySign | MinNum | MaxNum | Minimum | Maximum => result.is_float() && repeats(result, 2),
        Fma | FMulAdd => result.is_float() && repeats(result, 3),
        FpToSiSat | FpToUiSat => {
            args.len() == 1 && first.is_float() && result.is_int() && same_shape
        }
        StackSave => args.is_empty() && pointer(&result),
        LaneId => args.is_empty() && result == Type::I32,
        Memcpy | Memmove | Memset | StackRestore | Trap | Assume | LifetimeStart | LifetimeEnd => {
            false
        }
    }
}
