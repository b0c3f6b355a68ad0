//! The bugs that can be planted, to measure what the fuzzer finds.

use enumset::{EnumSet, EnumSetType};
use strum::EnumMessage;

pub type FaultSet = EnumSet<Fault>;

/// One wrong decision in one place. It prints and parses in kebab case.
#[derive(
    EnumSetType, Debug, Hash, strum::Display, strum::EnumString, strum::IntoStaticStr, EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    /// Address inference puts a phi temporary into an address, and a back edge overwrites it.
    AddrThroughPhiTemp,
    /// An undef vector on a split edge counts as an immediate, so it gets no scratch register.
    UndefVectorNoScratch,
    /// Splitting an edge repoints only the first matching label.
    RepointFirstLabel,
    /// cmpxchg fusion accepts a compare that is not `eq`.
    CmpxchgFuseAnyPredicate,
    /// cmpxchg fusion drops a compare whose result has another use.
    CmpxchgFuseUsedResult,
    /// A phi copy of zero between a fused cmpxchg and its jump is made with `xor`.
    PhiCopyClobbersFlags,
    /// A phi copy of a compare's result is placed above that compare.
    PhiCopyAboveCompare,
    /// Breaking a cycle of copies rescues only one of the readers.
    PhiCycleOneReader,
    /// Liveness stops after one pass over the blocks, not at a fixed point.
    LiveLoopOnePass,
    /// Removing jumps to the next block also hits those inside a switch's search tree.
    InnerJumpDeleted,
    /// In a variable i64 shift, a move that may be skipped counts as killing the earlier value.
    #[strum(serialize = "shift64-redef-kills")]
    Shift64RedefKills,
    /// With its result unused, `xadd` or `xchg` is not known to overwrite its operand.
    XaddClobberDropped,
    /// A divide is not known to write the other of `eax` and `edx`.
    DivSecondOutput,
    /// A call's unused floating result stays on the x87 stack.
    #[strum(serialize = "x87-result-not-popped")]
    X87ResultNotPopped,
    /// A preferred register is granted although a fixed use needs it later in the range.
    FutureFixedIgnored,
    /// A preferred register is granted to a byte value although it has no byte form.
    PreferenceWrongClass,
    /// A compare that reads memory is moved past a store to its branch or select.
    CompareFoldedPastStore,
    /// An unaligned vector load is folded into an SSE operand that needs alignment.
    UnalignedVectorFolded,
    /// `sext` of i1 gives 1, not -1.
    #[strum(serialize = "sext-i1-as-byte")]
    SextI1AsByte,
    /// `trunc` to i1 keeps the whole low byte.
    #[strum(serialize = "trunc-i1-unmasked")]
    TruncI1Unmasked,
    /// i8 and i16 signed division extend the dividend as if it were 32 bits.
    NarrowSdivExtension,
    /// The constant pool takes +0.0 and -0.0 for one constant.
    PoolMergesZeros,
    /// Inline `memset` spreads a sign-extended fill byte.
    MemsetSignSmear,
    /// An i64 switch compares only the low half.
    #[strum(serialize = "switch64-low-half")]
    Switch64LowHalf,
    /// Filling a jump table that ends at the largest value does not stop, until it overruns.
    JumpTableWraps,
    /// `esp` is rounded down for an alloca while slots are still addressed from it.
    OveralignedAlloca,
    /// A preserved register used only through its byte form is not saved.
    CalleeSavedLost,
    /// The frame leaves `esp` aligned to only 4 at calls.
    CallMisalignsStack,
    /// An atomic read-modify-write has no `lock`.
    LockPrefixDropped,
    /// In a cmpxchg retry loop, the operand's register is free for reuse after the first trip.
    RetryOperandClobbered,
}

impl Fault {
    /// One line for a list of faults.
    pub fn description(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }
}
