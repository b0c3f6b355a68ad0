//! The names of the passes, and of the optimisations inside them that can be switched off.

use enumset::{EnumSet, EnumSetType, enum_set};

pub type PassSet = EnumSet<Pass>;

/// A pass or an optimisation, in the order of the pipeline. It prints and parses in kebab case.
#[derive(EnumSetType, Debug, Hash, strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Pass {
    /// Reads the IR, and turns what x86 lacks into helper calls or simpler instructions.
    HelperCalls,
    /// Part of [`Self::HelperCalls`]: short `memcpy`, `memmove` and `memset` need no call.
    InlineMemory,
    AllocaMerging,
    LoopDepths,
    /// Phi lowering without edge splitting.
    PhiLowering,
    AddressModes,
    DeadCode,
    RmwFusion,
    LoadFolding,
    CmpxchgFusion,
    CompareFusion,
    InstructionSelection,
    /// Part of selection: dense cases of a switch go through a table.
    JumpTables,
    /// Part of selection: a switch is a binary search, not a chain of compares.
    SearchTrees,
    /// Part of selection: equal constants share an entry of the pool.
    ConstantSharing,
    /// Part of selection: a copy of zero is made with `xor`.
    ZeroIdiom,
    Liveness,
    /// Part of liveness: machine instructions with dead results are removed.
    DeadInstructions,
    RegisterAllocation,
    /// Part of allocation: values get registers too, not only temporaries.
    ValueRegisters,
    /// Part of allocation: the two sides of a copy try for one register.
    Preferences,
    /// Phi lowering after allocation, by parallel moves on split edges.
    EdgeSplitting,
    Frame,
    Contraction,
    BlockOrder,
    BranchOptimisation,
    Emit,
}

impl Pass {
    /// What only `-O2` does.
    pub(crate) const O2_ONLY: PassSet = {
        use Pass::*;
        let middle = enum_set!(AllocaMerging | LoopDepths | AddressModes | DeadCode);
        let fusion = enum_set!(RmwFusion | LoadFolding | CmpxchgFusion | CompareFusion);
        let layout = enum_set!(Contraction | BlockOrder | BranchOptimisation);
        let registers = enum_set!(DeadInstructions | ValueRegisters);
        enumset::enum_set_union!(middle, fusion, registers, layout)
    };

    /// What `--disable` accepts.
    pub const OPTIONAL: PassSet = {
        use Pass::*;
        let selection = enum_set!(JumpTables | SearchTrees | ConstantSharing | ZeroIdiom);
        let others = enum_set!(InlineMemory | Preferences);
        enumset::enum_set_union!(Self::O2_ONLY, selection, others)
    };

    /// The pass that this is a part of, or else itself.
    pub(crate) fn whole(self) -> Self {
        match self {
            Self::InlineMemory => Self::HelperCalls,
            Self::JumpTables | Self::SearchTrees | Self::ConstantSharing | Self::ZeroIdiom => {
                Self::InstructionSelection
            }
            Self::DeadInstructions => Self::Liveness,
            Self::ValueRegisters | Self::Preferences => Self::RegisterAllocation,
            whole => whole,
        }
    }
}
