//! The optional parts of the language.
//!
//! A back end declares the features that it supports, each generated case turns on some of those,
//! and `--without` removes one. What a program uses is decided by looking at it, in [`usage`].
//!
//! A construct needs every feature that describes it: `sdiv <8 x i16>` needs `divide`,
//! `vector-divide`, `vectors` and `i16`. With no features at all there remain `i1`, `i32` and
//! `ptr`, addition, subtraction, logic, `icmp`, integer casts and `ret`.

mod usage;

use enumset::{EnumSet, EnumSetType, enum_set};
use serde::{Deserialize, Serialize};
use strum::EnumMessage;

use crate::OLDEST_LLVM;
use crate::intrinsics::with_intrinsic_table;

pub type FeatureSet = EnumSet<Feature>;

/// Declares [`Feature`], with the families of the table of intrinsics among its variants.
macro_rules! declare_features {
    ($($(#[doc = $doc:tt])? $family:ident $(since $version:literal)? { $($rows:tt)* })*) => {
        /// One thing that a program may use. It prints and parses in kebab case.
        #[derive(
            EnumSetType,
            Debug,
            Hash,
            PartialOrd,
            Ord,
            Serialize,
            Deserialize,
            strum::Display,
            strum::EnumString,
            strum::IntoStaticStr,
            strum::EnumMessage,
        )]
        #[enumset(serialize_repr = "list")]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Feature {
            /// 8-bit integers, alone or as lanes
            I8,
            /// 16-bit integers, alone or as lanes
            I16,
            /// 64-bit integers, alone or as lanes
            I64,
            /// Integers of more than 64 bits
            I128,
            /// Integer widths other than 1, 8, 16, 32, 64 and 128
            OddWidths,
            /// `float`, alone or as lanes
            Float,
            /// `double`, alone or as lanes
            Double,
            /// Vectors of any kind
            Vectors,
            /// Vectors with lanes of more than 32 bits, and `<2 x i1>`
            WideLanes,
            /// Vectors of fewer than 128 bits, masks aside
            ShortVectors,
            /// Vectors of more than 128 bits, and masks of more than 16 lanes
            LongVectors,
            /// Vectors of one lane, or of a lane count that is no power of two
            OddVectors,
            /// Vectors of pointers
            PointerVectors,
            /// Vectors of `i1`
            Masks,
            /// `undef` operands, lanes and arguments
            Undef,
            /// `poison` operands and lanes
            Poison,

            /// `mul`
            Multiply,
            /// `udiv`, `sdiv`, `urem` and `srem`
            Divide,
            /// Division of vectors
            VectorDivide,
            /// Division of integers of more than 64 bits
            WideDivide,
            /// `shl`, `lshr` and `ashr`
            Shifts,
            /// Vector shifts whose amount is not one constant for all lanes
            VectorShifts,
            /// Arithmetic and intrinsics on `i1` and masks, beyond `and`, `or` and `xor`
            BoolArithmetic,
            /// `sext` from `i1` and `trunc` to it, masks too
            BoolCasts,
            /// `fadd`, `fsub`, `fmul` and `fdiv`
            FloatArithmetic,
            /// `frem`
            Frem,
            /// `fneg`
            Fneg,
            /// `fcmp`
            Fcmp,
            /// Conversions between integers and floating point
            FloatConversions,
            /// Conversions between floating point and integers of more than 64 bits
            WideFloatConversions,
            /// Conversions between vectors whose lanes differ in width, unless integers to or from masks
            VectorResize,
            /// `bitcast`
            Bitcast,
            /// `bitcast` between a vector and a scalar, masks aside
            VectorScalarBitcast,
            /// `bitcast` to or from a mask
            MaskBitcast,
            /// `ptrtoint` and `inttoptr`
            PointerCasts,
            /// `select`
            Select,
            /// `freeze`
            Freeze,
            /// `extractelement` and `insertelement`
            LaneAccess,
            /// Lane access at an index that is not constant
            VariableLanes,
            /// `shufflevector`
            Shuffle,
            /// `insertvalue`, and two-field values in phis, selects, calls or constants
            Aggregates,

            /// `nuw` and `nsw` on arithmetic
            WrapFlags,
            /// `exact` on divisions and right shifts
            Exact,
            /// `inbounds` on `getelementptr`
            Inbounds,
            /// `disjoint` on `or` (LLVM 18)
            Disjoint,
            /// `nneg` on `zext` and `uitofp` (LLVM 19)
            Nneg,
            /// `nuw` and `nsw` on `trunc` (LLVM 19)
            TruncFlags,
            /// `nuw` and `nusw` on `getelementptr` (LLVM 19)
            GepFlags,
            /// `samesign` on `icmp` (LLVM 20)
            Samesign,
            /// `nnan` and `ninf`
            FastMath,

            $($(#[doc = $doc] $family,)?)*

            /// `load`
            Loads,
            /// `store`
            Stores,
            /// Loads and stores that claim less alignment than their size
            Unaligned,
            /// Loads and stores of `i1`, masks and other types that do not fill whole bytes
            BitMemory,
            /// `volatile`
            Volatile,
            /// `getelementptr`
            Gep,
            /// `alloca`
            Alloca,
            /// `alloca` of a variable size, or outside the entry block
            DynamicAlloca,
            /// `alloca` aligned to more than 16 bytes
            OveralignedAlloca,
            /// Globals that start out holding addresses
            AddressInitializers,

            /// Atomic accesses and fences of any kind
            Atomics,
            /// Atomic accesses of 8 and 16 bits
            NarrowAtomics,
            /// Atomic accesses of 128 bits
            WideAtomics,
            /// Atomic accesses of pointers and floating point
            NonIntegerAtomics,
            /// The `unordered` and `monotonic` orderings
            RelaxedOrderings,
            /// `atomicrmw`
            AtomicRmw,
            /// `atomicrmw nand`
            RmwNand,
            /// `atomicrmw min`, `max`, `umin` and `umax`
            RmwMinMax,
            /// `atomicrmw uinc_wrap` and `udec_wrap` (LLVM 16)
            RmwWrap,
            /// `atomicrmw usub_cond` and `usub_sat` (LLVM 20)
            RmwUsub,
            /// `cmpxchg`
            Cmpxchg,
            /// `cmpxchg weak`
            WeakCmpxchg,
            /// `fence`
            Fence,
            /// A write by a rival thread
            Rival,

            /// Functions of more than one block
            Branches,
            /// `switch`
            Switch,
            /// Branches and switches with several edges to one block
            MultiEdges,
            /// Loops of any kind
            Loops,
            /// Blocks that branch to themselves
            SelfLoops,
            /// Loops with more than one entry
            Irreducible,
            /// `unreachable`, and blocks that nothing branches to
            Unreachable,
            /// `phi`
            Phis,
            /// Phis of `i1` and of masks
            BoolPhis,
            /// Phis that read a phi of their own block: swaps, cycles and chains
            SiblingPhis,

            /// Direct calls to functions of the program
            InternalCalls,
            /// Direct calls to functions that are only declared
            OutsideCalls,
            /// Calls through a pointer
            IndirectCalls,
            /// Calls marked `tail`
            TailCalls,
            /// `fastcc`
            Fastcc,
            /// `i1` as a parameter or result
            BoolArguments,
            /// Masks as parameters and results
            MaskArguments,
            /// `signext` and `zeroext`
            Extensions,
            /// `noundef`, `range`, `nonnull` and the like, as attributes or metadata
            Promises,
            /// Function attributes that steer code generation, such as `optsize`
            Hints,
            /// amdgcn kernels, lane numbers and address spaces
            Kernels,
        }
    };
}

with_intrinsic_table!(declare_features);

impl Feature {
    /// The PNaCl language in today's spelling, with `getelementptr` and `freeze`: what the built-in
    /// compiler takes at the least.
    pub const PNACL: FeatureSet = {
        use Feature::*;
        let types = enum_set!(I8 | I16 | I64 | Float | Double | Vectors | Masks | Undef);
        let integers = enum_set!(Multiply | Divide | VectorDivide | Shifts | VectorShifts);
        let floats = enum_set!(FloatArithmetic | Frem | Fcmp | FloatConversions | Fabs | Sqrt);
        let moves = enum_set!(Bitcast | MaskBitcast | PointerCasts | Select | Freeze | LaneAccess);
        let bits = enum_set!(Bswap | Ctpop | CountZeros);
        let memory = enum_set!(Loads | Stores | Unaligned | Gep | Memcpy | Memmove | Memset);
        let stack = enum_set!(Alloca | DynamicAlloca | OveralignedAlloca | StackSave);
        let atomics = enum_set!(Atomics | NarrowAtomics | AtomicRmw | Cmpxchg | Fence | Rival);
        let edges = enum_set!(Branches | Switch | MultiEdges | Loops | SelfLoops | Irreducible);
        let blocks = enum_set!(Unreachable | Trap | Phis | BoolPhis | SiblingPhis);
        let calls = enum_set!(InternalCalls | OutsideCalls | IndirectCalls | MaskArguments);
        let rest = enum_set!(AddressInitializers | BoolCasts | BoolArguments);
        enumset::enum_set_union!(
            types, integers, floats, moves, bits, memory, stack, atomics, edges, blocks, calls,
            rest
        )
    };

    /// One line for a list of features.
    pub fn description(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    /// The oldest major version of LLVM, from 12 on, that reads this feature.
    pub fn llvm_version(self) -> u32 {
        match self {
            Self::RmwWrap => 16,
            Self::Disjoint => 18,
            Self::Nneg | Self::TruncFlags | Self::GepFlags => 19,
            // `range` is the newest of them.
            Self::Promises => 19,
            Self::Samesign | Self::RmwUsub => 20,
            _ => self.first_llvm_of_family().unwrap_or(OLDEST_LLVM),
        }
    }
}
