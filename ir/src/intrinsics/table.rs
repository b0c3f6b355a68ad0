//! The table of intrinsics.
//!
//! It is a list of *families*, each under the [`Feature`](crate::Feature) that turns it on:
//!
//! ```text
//! /// The feature's line in `phidiff features`
//! FeatureName since FIRST_LLVM_VERSION {
//!     Variant "name.after.llvm" TypeShape, property, property;
//! }
//! ```
//!
//! The comment declares the feature; a family without one joins a feature of `features.rs`. Without
//! `since`, every supported LLVM has the family. [`TypeShape`](super::TypeShape) gives the types and the
//! mangling, and the properties are the methods of [`IntrinsicRow`](super::IntrinsicRow).
//!
//! A back end claims a family as a whole, so a new intrinsic gets a family of its own unless every
//! back end that claims the old one compiles it. Any change here changes what each seed generates.

/// Passes the table to a macro that declares something from it.
macro_rules! with_intrinsic_table {
    ($reader:ident) => {
        $reader! {
            /// `llvm.bswap`
            Bswap {
                Bswap "bswap" BytePairs, permutes_bits();
            }
            /// `llvm.bitreverse`
            Bitreverse {
                BitReverse "bitreverse" Integers(1), permutes_bits(), builds_on(Bswap);
            }
            /// `llvm.ctpop`
            Ctpop {
                Ctpop "ctpop" Integers(1), loops_over_bits();
            }
            /// `llvm.ctlz` and `llvm.cttz`
            CountZeros {
                Ctlz "ctlz" Integers(1), edge_flag(), loops_over_bits(), builds_on(Ctpop);
                Cttz "cttz" Integers(1), edge_flag(), loops_over_bits(), builds_on(Ctpop);
            }
            /// `llvm.ctpop`, `llvm.ctlz` and `llvm.cttz` on fewer than 32 bits
            NarrowBitCounts {}
            /// `llvm.fshl` and `llvm.fshr`
            FunnelShifts {
                Fshl "fshl" FunnelShift;
                Fshr "fshr" FunnelShift;
            }
            /// `llvm.abs`
            Abs {
                Abs "abs" Integers(1), edge_flag();
            }
            /// `llvm.smin`, `llvm.smax`, `llvm.umin` and `llvm.umax`
            MinMax {
                SMin "smin" Integers(2);
                SMax "smax" Integers(2);
                UMin "umin" Integers(2);
                UMax "umax" Integers(2);
            }
            /// `llvm.scmp` and `llvm.ucmp` (LLVM 19)
            ThreeWayCompare since 19 {
                SCmp "scmp" ThreeWay;
                UCmp "ucmp" ThreeWay;
            }
            /// Saturating addition and subtraction
            Saturating {
                SAddSat "sadd.sat" Integers(2);
                UAddSat "uadd.sat" Integers(2);
                SSubSat "ssub.sat" Integers(2);
                USubSat "usub.sat" Integers(2);
            }
            /// `llvm.sshl.sat` and `llvm.ushl.sat`
            SaturatingShifts {
                SShlSat "sshl.sat" Shift;
                UShlSat "ushl.sat" Shift;
            }
            /// `llvm.clmul`, the carry-less product (LLVM 22)
            CarrylessMultiply since 22 {
                Clmul "clmul" Integers(2), loops_over_bits();
            }
            /// Addition and subtraction with an overflow flag
            AddOverflow {
                SAddOverflow "sadd.with.overflow" Overflow, builds_on(UAddOverflow);
                UAddOverflow "uadd.with.overflow" Overflow;
                SSubOverflow "ssub.with.overflow" Overflow, builds_on(UAddOverflow);
                USubOverflow "usub.with.overflow" Overflow, builds_on(UAddOverflow);
            }
            /// Multiplication with an overflow flag
            MultiplyOverflow {
                SMulOverflow "smul.with.overflow" Overflow, builds_on(UAddOverflow);
                UMulOverflow "umul.with.overflow" Overflow, builds_on(UAddOverflow);
            }
            /// `llvm.vector.reduce.*`
            Reductions {
                ReduceAdd "vector.reduce.add" Reduction;
                ReduceMul "vector.reduce.mul" Reduction;
                ReduceAnd "vector.reduce.and" Reduction;
                ReduceOr "vector.reduce.or" Reduction;
                ReduceXor "vector.reduce.xor" Reduction;
                ReduceSMin "vector.reduce.smin" Reduction;
                ReduceSMax "vector.reduce.smax" Reduction;
                ReduceUMin "vector.reduce.umin" Reduction;
                ReduceUMax "vector.reduce.umax" Reduction;
            }
            /// `llvm.fabs`
            Fabs {
                Fabs "fabs" Floats(1);
            }
            /// `llvm.sqrt`
            Sqrt {
                Sqrt "sqrt" Floats(1);
            }
            /// `llvm.copysign`
            Copysign {
                CopySign "copysign" Floats(2), may_be_unspecified();
            }
            /// `llvm.floor`, `llvm.ceil`, `llvm.trunc`, `llvm.rint` and `llvm.nearbyint`
            Rounding {
                Floor "floor" Floats(1);
                Ceil "ceil" Floats(1);
                Trunc "trunc" Floats(1);
                Rint "rint" Floats(1);
                NearbyInt "nearbyint" Floats(1);
            }
            /// `llvm.round`
            Round {
                Round "round" Floats(1);
            }
            /// `llvm.roundeven`
            RoundEven {
                RoundEven "roundeven" Floats(1);
            }
            /// `llvm.minnum` and `llvm.maxnum`
            Minnum {
                MinNum "minnum" Floats(2), may_be_unspecified();
                MaxNum "maxnum" Floats(2), may_be_unspecified();
            }
            /// `llvm.minimum` and `llvm.maximum`
            Minimum {
                Minimum "minimum" Floats(2);
                Maximum "maximum" Floats(2);
            }
            /// `llvm.fma` and `llvm.fmuladd`
            Fma {
                Fma "fma" Floats(3);
                FMulAdd "fmuladd" Floats(3), may_be_unspecified();
            }
            /// `llvm.fptosi.sat` and `llvm.fptoui.sat`
            SaturatingConversions {
                FpToSiSat "fptosi.sat" FloatToInteger;
                FpToUiSat "fptoui.sat" FloatToInteger;
            }
            /// Lane-wise intrinsics on vectors, `llvm.fabs` aside
            VectorIntrinsics {}
            /// `llvm.memcpy`
            Memcpy {
                Memcpy "memcpy" MemoryCopy;
            }
            /// `llvm.memmove`
            Memmove {
                Memmove "memmove" MemoryCopy;
            }
            /// `llvm.memset`
            Memset {
                Memset "memset" MemoryFill;
            }
            /// `llvm.stacksave` and `llvm.stackrestore`
            StackSave {
                StackSave "stacksave" SaveStack;
                StackRestore "stackrestore" RestoreStack;
            }
            /// `llvm.trap`
            Trap {
                Trap "trap" Effect(&[]);
            }
            /// `llvm.assume` and `llvm.expect`
            Assume {
                Assume "assume" Effect(&[Type::I1]);
                Expect "expect" Hint;
            }
            /// `llvm.lifetime.start` and `llvm.lifetime.end`
            Lifetimes {
                LifetimeStart "lifetime.start" Lifetime;
                LifetimeEnd "lifetime.end" Lifetime;
            }
            Kernels {
                LaneId "amdgcn.workitem.id.x" Query(Type::I32);
            }
        }
    };
}

pub(crate) use with_intrinsic_table;
