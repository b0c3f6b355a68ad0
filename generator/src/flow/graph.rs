//! Blocks and edges, and the scopes that they carry.

use phidiff_ir::{
    Block, BlockId, EntityRef, Feature, Inst, PrimaryMap, SecondaryMap, Terminator, Value,
};

use crate::builder::Builder;
use crate::odds::ODDS;

/// The way from one block to another, however many labels name it.
#[derive(Clone)]
pub struct Edge {
    pub from: BlockId,
    pub scope: Vec<Value>,
    /// What the edge gives to its target's counter, if that has one.
    pub count: Option<Value>,
}

pub struct Graph {
    /// For each block, the edges to it that its phis do not have yet.
    arrivals: SecondaryMap<BlockId, Vec<Edge>>,
    /// The blocks in the order that they were written.
    pub order: Vec<BlockId>,
    /// For each block, where the instructions that make its condition begin.
    pub tails: SecondaryMap<BlockId, Option<usize>>,
    /// Whether a block is reached by one predecessor alone, which so dominates it.
    pub has_one_way_in: SecondaryMap<BlockId, bool>,
    /// The blocks that an early exit may go to.
    pub exits: Vec<BlockId>,
    /// The most times that the current block can run in one call of the case.
    pub repeats: usize,
}

impl Graph {
    pub fn new(entry: BlockId, repeats: usize) -> Self {
        let (arrivals, tails) = (SecondaryMap::new(), SecondaryMap::new());
        Self {
            arrivals,
            order: vec![entry],
            tails,
            has_one_way_in: SecondaryMap::new(),
            exits: Vec::new(),
            repeats,
        }
    }

    pub fn take_arrivals(&mut self, block: BlockId) -> Vec<Edge> {
        std::mem::take(&mut self.arrivals[block])
    }
}

impl Builder<'_> {
    pub fn new_block(&mut self) -> BlockId {
        self.draft.body.blocks.push(Block::default())
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.terminate_counting(terminator, None);
    }

    /// Ends the current block, and hands `count` to the counters of its targets.
    pub fn terminate_counting(&mut self, terminator: Terminator, count: Option<Value>) {
        let draft = &mut self.draft;
        terminator
            .operand()
            .into_iter()
            .chain(count)
            .for_each(|value| draft.facts[value].is_used = true);
        for target in terminator.targets() {
            let arrivals = &mut draft.graph.arrivals[target];
            if arrivals.last().is_none_or(|edge| edge.from != draft.block) {
                arrivals.push(Edge { from: draft.block, scope: draft.scope.clone(), count });
            }
        }
        draft.body.blocks[draft.block].terminator = terminator;
        self.program.size += 1;
    }

    pub fn jump(&mut self, target: BlockId) {
        self.terminate(Terminator::Jump(target));
    }

    /// Makes `block` current, with the values that all the edges to it so far have in scope, up
    /// to `limit` of them. Returns those edges.
    pub fn arrive(&mut self, block: BlockId, limit: usize) -> Vec<Edge> {
        let edges = self.draft.graph.take_arrivals(block);
        let first = edges.first().map_or(&[][..], |edge| &edge.scope);
        let shared =
            |edge: &Edge| first.iter().zip(&edge.scope).take_while(|(a, b)| a == b).count();
        let common = edges.iter().skip(1).map(shared).fold(first.len().min(limit), usize::min);
        self.draft.scope.clear();
        self.draft.scope.extend(&first[..common]);
        self.draft.block = block;
        self.draft.graph.order.push(block);
        edges
    }

    /// Makes `block` current once all the edges to it exist, and gives it phis if it is a join.
    pub fn enter(&mut self, block: BlockId) {
        let mut edges = self.arrive(block, usize::MAX);
        self.draft.graph.has_one_way_in[block] = edges.len() == 1;
        self.add_join_phis(&mut edges);
    }

    /// Moves on to a new block if a branch from here to `header` would be a forbidden self-loop.
    pub fn avoid_self_loop(&mut self, header: BlockId) {
        if self.draft.block == header && !self.theme.has(Feature::SelfLoops) {
            let next = self.new_block();
            self.jump(next);
            self.enter(next);
        }
    }

    /// Notes that what follows in this block makes its condition, and is not to be parted from it.
    pub fn begin_tail(&mut self) {
        self.draft.graph.tails[self.draft.block] = Some(self.draft.insts().len());
    }

    pub fn prepend_to_entry(&mut self, inst: Inst) {
        let entry = self.draft.body.entry();
        self.draft.body.blocks[entry].insts.insert(0, inst);
        self.draft.graph.tails[entry].iter_mut().for_each(|tail| *tail += 1);
    }

    /// Puts the blocks in their final order, and drops those that were never written.
    pub fn lay_out(&mut self) {
        let mut order = std::mem::take(&mut self.draft.graph.order);
        if self.choices.chance(ODDS.shuffled_layout) {
            self.choices.shuffle(&mut order[1..]);
        }
        let blocks = &mut self.draft.body.blocks;
        let mut renamed = vec![order[0]; blocks.len()];
        for (position, block) in order.iter().enumerate() {
            renamed[block.index()] = BlockId::new(position);
        }
        let placed = order.iter().map(|block| {
            let mut block = std::mem::take(&mut blocks[*block]);
            block.relabel(|id| renamed[id.index()]);
            block
        });
        *blocks = placed.collect::<PrimaryMap<_, _>>();
    }
}
