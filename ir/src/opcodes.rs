//! The operations that instructions choose among. Each prints and parses as LLVM spells it.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

macro_rules! keywords {
    ($case:literal: $($(#[$meta:meta])* pub enum $name:ident $variants:tt)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray)]
        #[strum(serialize_all = $case)]
        pub enum $name $variants
    )*};
}

keywords! { "lowercase":
    /// An operation on two values of the result's type.
    pub enum BinaryOp {
        Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor,
        FAdd, FSub, FMul, FDiv, FRem,
    }

    /// A conversion to the result's type.
    pub enum CastOp {
        Trunc, ZExt, SExt, FpTrunc, FpExt, FpToUi, FpToSi, UiToFp, SiToFp,
        PtrToInt, IntToPtr, Bitcast,
    }

    /// The condition of `icmp`.
    pub enum IntPredicate { Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle }

    /// The condition of `fcmp`.
    pub enum FloatPredicate {
        False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True,
    }

    /// What `atomicrmw` does to the cell.
    pub enum RmwOp {
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin,
        #[strum(serialize = "uinc_wrap")] UIncWrap,
        #[strum(serialize = "udec_wrap")] UDecWrap,
        #[strum(serialize = "usub_cond")] USubCond,
        #[strum(serialize = "usub_sat")] USubSat,
    }

    /// A built-in function, named without `llvm.` and without its type suffixes.
    ///
    /// Its operands are LLVM's, less the immediate ones, which are [`Flags`].
    pub enum Intrinsic {
        Bswap, BitReverse, Ctpop, Ctlz, Cttz, Fshl, Fshr, Abs,
        SMin, SMax, UMin, UMax, SCmp, UCmp,
        #[strum(serialize = "sadd.sat")] SAddSat,
        #[strum(serialize = "uadd.sat")] UAddSat,
        #[strum(serialize = "ssub.sat")] SSubSat,
        #[strum(serialize = "usub.sat")] USubSat,
        #[strum(serialize = "sshl.sat")] SShlSat,
        #[strum(serialize = "ushl.sat")] UShlSat,
        #[strum(serialize = "sadd.with.overflow")] SAddOverflow,
        #[strum(serialize = "uadd.with.overflow")] UAddOverflow,
        #[strum(serialize = "ssub.with.overflow")] SSubOverflow,
        #[strum(serialize = "usub.with.overflow")] USubOverflow,
        #[strum(serialize = "smul.with.overflow")] SMulOverflow,
        #[strum(serialize = "umul.with.overflow")] UMulOverflow,
        #[strum(serialize = "vector.reduce.add")] ReduceAdd,
        #[strum(serialize = "vector.reduce.mul")] ReduceMul,
        #[strum(serialize = "vector.reduce.and")] ReduceAnd,
        #[strum(serialize = "vector.reduce.or")] ReduceOr,
        #[strum(serialize = "vector.reduce.xor")] ReduceXor,
        #[strum(serialize = "vector.reduce.smin")] ReduceSMin,
        #[strum(serialize = "vector.reduce.smax")] ReduceSMax,
        #[strum(serialize = "vector.reduce.umin")] ReduceUMin,
        #[strum(serialize = "vector.reduce.umax")] ReduceUMax,
        Fabs, Sqrt, CopySign, Floor, Ceil, Trunc, Rint, NearbyInt, Round, RoundEven,
        MinNum, MaxNum, Minimum, Maximum, Fma, FMulAdd,
        #[strum(serialize = "fptosi.sat")] FpToSiSat,
        #[strum(serialize = "fptoui.sat")] FpToUiSat,
        /// Operands: destination, source, length.
        Memcpy,
        Memmove,
        /// Operands: destination, byte, length.
        Memset,
        StackSave, StackRestore, Trap, Assume, Expect,
        /// Operand: the `alloca`.
        #[strum(serialize = "lifetime.start")] LifetimeStart,
        #[strum(serialize = "lifetime.end")] LifetimeEnd,
        /// The number of the lane that runs an amdgcn kernel.
        #[strum(serialize = "amdgcn.workitem.id.x")] LaneId,
    }
}

keywords! { "snake_case":
    /// The memory order of an atomic instruction.
    pub enum Ordering { Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }
}

impl Intrinsic {
    /// The flag that stands for the last operand in LLVM's text, an immediate `i1`.
    pub(crate) fn immediate_flag(self) -> Option<Flags> {
        match self {
            Self::Ctlz | Self::Cttz | Self::Abs => Some(Flags::EDGE_IS_POISON),
            Self::Memcpy | Self::Memmove | Self::Memset => Some(Flags::VOLATILE),
            _ => None,
        }
    }

    /// Whether a call does more than compute its result.
    pub fn has_effect(self) -> bool {
        matches!(
            self,
            Self::Memcpy
                | Self::Memmove
                | Self::Memset
                | Self::StackSave
                | Self::StackRestore
                | Self::Trap
                | Self::Assume
                | Self::LifetimeStart
                | Self::LifetimeEnd
        )
    }
}

bitflags::bitflags! {
    /// The modifiers of an instruction. Clearing one never makes a defined run undefined.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const INBOUNDS = 1 << 6;
        const NUSW = 1 << 7;
        const NNAN = 1 << 8;
        const NINF = 1 << 9;
        /// The `i1` operand of `ctlz`, `cttz` and `abs`: zero, or the least integer, gives poison.
        const EDGE_IS_POISON = 1 << 10;
        /// On a memory access, `memcpy`, `memmove` or `memset`.
        const VOLATILE = 1 << 11;
        /// On `cmpxchg`, which may then fail although the values match.
        const WEAK = 1 << 12;
        /// On a call, which then does not touch the caller's allocas.
        const TAIL = 1 << 13;
    }
}

impl Flags {
    /// The flags that follow a mnemonic, in the order that LLVM wants them.
    pub(crate) const KEYWORDS: [(Self, &str); 12] = [
        (Self::INBOUNDS, "inbounds"),
        (Self::NUSW, "nusw"),
        (Self::NUW, "nuw"),
        (Self::NSW, "nsw"),
        (Self::EXACT, "exact"),
        (Self::DISJOINT, "disjoint"),
        (Self::NNEG, "nneg"),
        (Self::SAMESIGN, "samesign"),
        (Self::NNAN, "nnan"),
        (Self::NINF, "ninf"),
        (Self::WEAK, "weak"),
        (Self::VOLATILE, "volatile"),
    ];
}
