//! Which values are live between blocks.
//!
//! Only the heaviest [`MAX_TRACKED`] of the values that cross blocks are followed, which keeps time
//! and memory linear in the number of blocks. The others stay in their slots, and count as live
//! everywhere.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use phidiff_ir::Cfg;

use super::UsageTable;
use crate::mir::{BlockId, Function, Need, Var};
use crate::{Fault, Options, Pass};

const MAX_TRACKED: usize = 256;

/// A set of tracked values, by their numbers.
#[derive(Clone, Copy, Default, PartialEq)]
struct LiveSet([u64; MAX_TRACKED / 64]);

impl LiveSet {
    fn insert(&mut self, number: u8) {
        self.0[usize::from(number / 64)] |= 1 << (number % 64);
    }

    fn combine(self, other: Self, words: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|at| words(self.0[at], other.0[at])))
    }

    fn for_each(self, mut visit: impl FnMut(usize)) {
        for (at, mut word) in self.0.into_iter().enumerate() {
            while word != 0 {
                visit(64 * at + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct BlockSets {
    written: LiveSet,
    /// Does not hold the block's own phis.
    live_in: LiveSet,
    /// Holds what the phis of its successors take from it.
    live_out: LiveSet,
}

pub struct Liveness {
    tracked: Vec<Var>,
    blocks: Vec<BlockSets>,
    /// For each variable, whether it may have a register.
    candidates: Vec<bool>,
}

impl Liveness {
    pub fn new(function: &Function, usages: &UsageTable, options: &Options) -> Self {
        let values_compete = options.runs(Pass::ValueRegisters);
        let mut tracked = Vec::new();
        let candidates = function.vars.iter().map(|(var, data)| match data.need {
            Need::Fixed | Need::Temporary => true,
            Need::Slot => false,
            _ if values_compete && usages[var].crosses_blocks => {
                tracked.push(var);
                false
            }
            _ => values_compete,
        });
        let mut candidates: Vec<bool> = candidates.collect();
        if tracked.len() > MAX_TRACKED {
            tracked.sort_by(|a, b| usages[*b].weight.total_cmp(&usages[*a].weight));
            tracked.truncate(MAX_TRACKED);
        }
        tracked.iter().for_each(|var| candidates[var.index()] = true);
        let blocks = vec![BlockSets::default(); function.blocks.len()];
        let mut liveness = Self { tracked, blocks, candidates };
        if !liveness.tracked.is_empty() {
            liveness.seed(function, usages);
            liveness.propagate(function, options.faults.contains(Fault::LiveLoopOnePass));
        }
        liveness
    }

    /// Fills in what each block shows by itself.
    fn seed(&mut self, function: &Function, usages: &UsageTable) {
        let mut numbers = vec![None; function.vars.len()];
        for (number, var) in self.tracked.iter().enumerate() {
            numbers[var.index()] = Some(number as u8);
        }
        let mut add = |(block, var): (BlockId, Var), set: fn(&mut BlockSets) -> &mut LiveSet| {
            if let Some(number) = numbers[var.index()] {
                set(&mut self.blocks[block.index()]).insert(number);
            }
        };
        usages.exposed.iter().for_each(|read| add(*read, |sets| &mut sets.live_in));
        usages.written.iter().for_each(|write| add(*write, |sets| &mut sets.written));
        let inputs = function.phi_inputs.iter().filter_map(|i| Some((i.from, i.value.var()?)));
        inputs.for_each(|input| add(input, |sets| &mut sets.live_out));
    }

    fn propagate(&mut self, function: &Function, one_pass: bool) {
        let successors = |block: BlockId| function.blocks[block].successors.iter().copied();
        let mut cfg = None;
        let mut pending: VecDeque<BlockId> = function.blocks.keys().rev().collect();
        let mut is_pending = vec![true; function.blocks.len()];
        let mut has_been_read = vec![false; function.blocks.len()];
        while let Some(block) = pending.pop_front() {
            is_pending[block.index()] = false;
            let old = self.blocks[block.index()];
            let live_out = successors(block).fold(old.live_out, |live, successor| {
                has_been_read[successor.index()] = true;
                live.combine(self.blocks[successor.index()].live_in, |a, b| a | b)
            });
            let through = live_out.combine(old.written, |live, written| live & !written);
            let live_in = old.live_in.combine(through, |a, b| a | b);
            self.blocks[block.index()] = BlockSets { live_in, live_out, ..old };
            if live_in != old.live_in && has_been_read[block.index()] && !one_pass {
                let cfg =
                    cfg.get_or_insert_with(|| Cfg::from_targets(function.blocks.len(), successors));
                for &predecessor in cfg.predecessors(block) {
                    if !std::mem::replace(&mut is_pending[predecessor.index()], true) {
                        pending.push_back(predecessor);
                    }
                }
            }
        }
    }

    /// Whether the variable has a live interval, and so may get a register.
    #[inline]
    pub fn is_candidate(&self, var: Var) -> bool {
        self.candidates[var.index()]
    }

    pub fn for_each_live_in(&self, block: BlockId, mut visit: impl FnMut(Var)) {
        self.blocks[block.index()].live_in.for_each(|number| visit(self.tracked[number]));
    }

    pub fn for_each_live_out(&self, block: BlockId, mut visit: impl FnMut(Var)) {
        self.blocks[block.index()].live_out.for_each(|number| visit(self.tracked[number]));
    }
}
