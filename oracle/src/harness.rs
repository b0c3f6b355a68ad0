//! What the harness that runs compiled code can do, as far as that limits a case.

use std::sync::LazyLock;

use phidiff_ir::{Convention, Scalar, Signature, Target, Type};
use rustc_hash::FxHashSet;

/// The deepest nesting of calls that the interpreter may follow.
pub const MAX_CALL_DEPTH: usize = 1000;

/// Whether the harness can make a call of this signature, and answer one to a declared function.
/// Other types have no stable convention.
pub fn harness_can_call(target: Target, signature: &Signature) -> bool {
    let mut values = signature.params.iter().chain(&signature.result);
    signature.convention == Convention::C && values.all(|value| harness_can_pass(target, value.ty))
}

/// Whether the harness can pass and return a value of this type.
pub fn harness_can_pass(target: Target, ty: Type) -> bool {
    match ty {
        Type::Scalar(Scalar::Int(bits)) => matches!(bits, 1 | 8 | 16 | 32 | 64),
        Type::Scalar(Scalar::FLOAT | Scalar::DOUBLE | Scalar::Ptr(_)) => true,
        Type::Vector(Scalar::I1, lanes) => target == Target::X86_32 && matches!(lanes, 4 | 8 | 16),
        Type::Vector(Scalar::Int(8 | 16 | 32 | 64) | Scalar::FLOAT | Scalar::DOUBLE, _) => {
            target.bits(ty) == 128
        }
        Type::Vector(..) | Type::Aggregate(_) => false,
    }
}

/// Whether compiled code that calls this name gets the harness's run-time library.
pub fn is_library_function(name: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<String>> = LazyLock::new(|| library_functions().collect());
    NAMES.contains(name)
}

/// The names in the run-time library. A test beside the library holds it to this list.
pub fn library_functions() -> impl Iterator<Item = String> {
    LIBRARY.iter().flat_map(|pattern| expand(pattern))
}

/// Braces hold alternatives, as in a shell.
const LIBRARY: &[&str] = &[
    "__{udiv,umod,div,mod,mul,ashl,lshr,ashr}{si,di,ti}3",
    "__mulo{si,di,ti}4",
    "__{popcount,parity,clz,ctz,bswap}{si,di,ti}2",
    "{fabs,sqrt,floor,ceil,trunc,round,rint,nearbyint,roundeven,copysign,fmod,fma}{,f}",
    "f{min,max}{,imum,imum_num}{,f}",
    "__fix{,uns}{sf,df}{si,di,ti}",
    "__float{,un}{si,di,ti}{sf,df}",
    "__atomic_{load,store,exchange,compare_exchange}{,_1,_2,_4,_8,_16}",
    "__{atomic_fetch,sync_fetch_and}_{add,sub,and,nand,or,xor,umax,umin,max,min}_{1,2,4,8,16}",
    "__sync_{lock_test_and_set,val_compare_and_swap}_{1,2,4,8,16}",
    "__sync_synchronize",
    "__aarch64_{swp,ldadd,ldset,ldeor,ldclr,cas}{1,2,4,8,16}_{relax,acq,rel,acq_rel}",
    "mem{cpy,move,set}",
    "__{,cranelift_,rust_}probestack",
    "__stack_chk_fail{,_local}",
];

fn expand(pattern: &str) -> Vec<String> {
    let Some((start, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, end) = rest.split_once('}').expect("the braces are paired");
    choices.split(',').flat_map(|choice| expand(&format!("{start}{choice}{end}"))).collect()
}
