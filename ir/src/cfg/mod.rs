//! The control-flow graph of a function, and its dominators.
//!
//! Every analysis is iterative and takes near-linear time, whatever the graph's shape.

mod dominators;
#[cfg(test)]
mod tests;

use cranelift_entity::EntityRef;

pub use self::dominators::Dominators;
use crate::{BlockId, Body};

/// The edges between blocks, and one depth-first search from the entry.
///
/// Several edges from one block to another count as one.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Adjacency,
    predecessors: Adjacency,
    /// The reachable blocks, in the order that the search met them.
    preorder: Vec<BlockId>,
    reverse_postorder: Vec<BlockId>,
    visits: Vec<Option<Visit>>,
}

/// A block's place in the search tree, in preorder numbers.
#[derive(Clone, Copy, Debug)]
struct Visit {
    number: u32,
    /// The entry is its own parent.
    parent: u32,
    last_descendant: u32,
}

impl Cfg {
    pub fn new(body: &Body) -> Self {
        Self::from_targets(body.blocks.len(), |block| body.blocks[block].terminator.targets())
    }

    /// The graph of `blocks` blocks, of which the first is the entry.
    pub fn from_targets<I: IntoIterator<Item = BlockId>>(
        blocks: usize,
        targets: impl FnMut(BlockId) -> I,
    ) -> Self {
        let successors = Adjacency::distinct(blocks, targets);
        let mut cfg = Self {
            predecessors: successors.reversed(),
            successors,
            preorder: Vec::with_capacity(blocks),
            reverse_postorder: Vec::with_capacity(blocks),
            visits: vec![None; blocks],
        };
        if blocks > 0 {
            cfg.search();
        }
        cfg
    }

    fn search(&mut self) {
        let mut stack = Vec::with_capacity(self.block_count());
        stack.push((BlockId::new(0), self.enter(BlockId::new(0), 0), 0));
        while let Some((block, number, next)) = stack.last_mut() {
            if let Some(&successor) = self.successors(*block).get(*next) {
                *next += 1;
                if !self.is_reachable(successor) {
                    let entered = self.enter(successor, *number);
                    stack.push((successor, entered, 0));
                }
            } else {
                if let Some(visit) = &mut self.visits[block.index()] {
                    visit.last_descendant = self.preorder.len() as u32 - 1;
                }
                self.reverse_postorder.push(*block);
                stack.pop();
            }
        }
        self.reverse_postorder.reverse();
    }

    fn enter(&mut self, block: BlockId, parent: u32) -> u32 {
        let number = self.preorder.len() as u32;
        self.preorder.push(block);
        self.visits[block.index()] = Some(Visit { number, parent, last_descendant: number });
        number
    }

    pub fn block_count(&self) -> usize {
        self.visits.len()
    }

    /// The distinct targets of a block, in the order of its terminator.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.of(block)
    }

    /// The distinct blocks with an edge to this one, reachable or not, in ascending order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The reachable blocks. Each comes before its successors, except along back edges.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.visits[block.index()].is_some()
    }

    /// Whether an edge goes to an ancestor in the search. Every reachable cycle has such an edge.
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        match (self.visits[from.index()], self.visits[to.index()]) {
            (Some(from), Some(to)) => (to.number..=to.last_descendant).contains(&from.number),
            _ => false,
        }
    }

    /// Whether an edge leaves a block with several successors for one with several predecessors.
    pub fn is_critical_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.successors(from).len() > 1 && self.predecessors(to).len() > 1
    }

    /// The visits of those of `blocks` that are reachable.
    fn visits_of<'a>(&'a self, blocks: &'a [BlockId]) -> impl Iterator<Item = Visit> + 'a {
        blocks.iter().filter_map(|block| self.visits[block.index()])
    }
}

/// A list of blocks for each block, all in one allocation.
#[derive(Clone, Debug)]
struct Adjacency {
    starts: Vec<u32>,
    neighbours: Vec<BlockId>,
}

impl Adjacency {
    fn distinct<I: IntoIterator<Item = BlockId>>(
        blocks: usize,
        mut targets: impl FnMut(BlockId) -> I,
    ) -> Self {
        let mut starts = Vec::with_capacity(blocks + 1);
        let mut neighbours = Vec::with_capacity(2 * blocks);
        let mut last_source = vec![None; blocks];
        starts.push(0);
        for block in (0..blocks).map(BlockId::new) {
            let is_new = |to: &BlockId| last_source[to.index()].replace(block) != Some(block);
            neighbours.extend(targets(block).into_iter().filter(is_new));
            starts.push(neighbours.len() as u32);
        }
        Self { starts, neighbours }
    }

    fn reversed(&self) -> Self {
        let mut starts = vec![0; self.starts.len()];
        self.neighbours.iter().for_each(|to| starts[to.index()] += 1);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        // Each list is filled from its end, which leaves `starts` at its beginning.
        let mut neighbours = self.neighbours.clone();
        for from in (0..starts.len() - 1).rev().map(BlockId::new) {
            for to in self.of(from) {
                starts[to.index()] -= 1;
                neighbours[starts[to.index()] as usize] = from;
            }
        }
        Self { starts, neighbours }
    }

    fn of(&self, block: BlockId) -> &[BlockId] {
        let index = block.index();
        &self.neighbours[self.starts[index] as usize..self.starts[index + 1] as usize]
    }
}
