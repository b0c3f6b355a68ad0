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
        /// `!invariant.load`: the bytes that a load reads never change.
        const INVARIANT = 1 << 14;
        /// `!nontemporal` on a load or store, which changes nothing that one thread can see.
        const NONTEMPORAL = 1 << 15;
    }
}

impl Flags {
    /// The flags under which some operands give poison.
    pub const POISONING: Self = Self::NUW
        .union(Self::NSW)
        .union(Self::EXACT)
        .union(Self::DISJOINT)
        .union(Self::NNEG)
        .union(Self::SAMESIGN)
        .union(Self::INBOUNDS)
        .union(Self::NUSW)
        .union(Self::FAST_MATH)
        .union(Self::EDGE_IS_POISON);

    pub const FAST_MATH: Self = Self::NNAN.union(Self::NINF);

    /// The flags that are written as metadata, each with its kind and its node.
    pub(crate) const METADATA: [(Self, (&str, &str)); 2] = [
        (Self::INVARIANT, ("!invariant.load", "!{}")),
        (Self::NONTEMPORAL, ("!nontemporal", "!{i32 1}")),
    ];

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
