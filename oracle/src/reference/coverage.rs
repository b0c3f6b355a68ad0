//! The blocks and edges that runs have executed.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use phidiff_ir::{Block, BlockId, EntityRef, FuncId, Intrinsic, Module, Op};

/// Gives each block of a module a point, and its edges the points that follow.
#[derive(Debug)]
pub(crate) struct Numbering {
    /// For each function, the index of its entry in `blocks`.
    entries: Vec<usize>,
    /// Each block's point, and how many instructions run when it does.
    blocks: Vec<(usize, usize)>,
    points: usize,
}

impl Numbering {
    pub fn new(module: &Module) -> Self {
        let mut numbering = Self { entries: Vec::new(), blocks: Vec::new(), points: 0 };
        for function in module.functions.values() {
            numbering.entries.push(numbering.blocks.len());
            for block in function.body.iter().flat_map(|body| body.blocks.values()) {
                numbering.blocks.push((numbering.points, reachable_instructions(block)));
                numbering.points += 1 + block.terminator.targets().len();
            }
        }
        numbering
    }

    pub fn block(&self, function: FuncId, block: BlockId) -> usize {
        self.blocks[self.entries[function.index()] + block.index()].0
    }

    pub fn edge(&self, function: FuncId, block: BlockId, position: usize) -> usize {
        self.block(function, block) + 1 + position
    }
}

fn reachable_instructions(block: &Block) -> usize {
    let is_trap = |op: &Op| matches!(op, Op::Intrinsic { intrinsic: Intrinsic::Trap, .. });
    block.phis.len() + 1 + block.insts.iter().take_while(|inst| !is_trap(&inst.op)).count()
}

/// A set of one module's blocks and edges.
#[derive(Clone, Debug)]
pub struct Coverage {
    numbering: Arc<Numbering>,
    pub(crate) points: FixedBitSet,
}

impl Coverage {
    pub(crate) fn empty(numbering: Arc<Numbering>) -> Self {
        Self { points: FixedBitSet::with_capacity(numbering.points), numbering }
    }

    pub fn has_block(&self, function: FuncId, block: BlockId) -> bool {
        self.points.contains(self.numbering.block(function, block))
    }

    /// `position` is the edge's index in the terminator's `targets`.
    pub fn has_edge(&self, function: FuncId, block: BlockId, position: usize) -> bool {
        self.points.contains(self.numbering.edge(function, block, position))
    }

    /// Adds `other`, and says whether it had anything new.
    pub fn add(&mut self, other: &Self) -> bool {
        let grows = !other.points.is_subset(&self.points);
        self.points.union_with(&other.points);
        grows
    }

    /// Whether the set holds every block and edge of the module.
    pub fn is_complete(&self) -> bool {
        self.points.is_full()
    }

    /// The number of distinct instructions executed, with phis and terminators.
    pub fn instruction_count(&self) -> usize {
        let executed = self.numbering.blocks.iter().filter(|(point, _)| self.points[*point]);
        executed.map(|(_, instructions)| instructions).sum()
    }
}
