//! Dominators, by Lengauer and Tarjan's algorithm with path compression.

use cranelift_entity::EntityRef;

use super::Cfg;
use crate::BlockId;

/// The dominator tree. Every query takes constant time.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Option<Node>>,
}

/// A reachable block, which dominates those whose `start` lies in its `start..end`.
#[derive(Clone, Copy, Debug)]
struct Node {
    start: u32,
    end: u32,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parents = immediate_dominators(cfg);
        let mut sizes = vec![1; parents.len()];
        for number in (1..parents.len()).rev() {
            sizes[parents[number]] += sizes[number];
        }
        let mut nodes = vec![None; cfg.block_count()];
        let mut next_child = vec![0; parents.len()];
        for (number, block) in cfg.preorder.iter().enumerate() {
            let start = next_child[parents[number]];
            next_child[parents[number]] += sizes[number];
            next_child[number] = start + 1;
            nodes[block.index()] = Some(Node { start, end: start + sizes[number] });
        }
        Self { nodes }
    }

    /// Whether every path from the entry to `block` passes `dominator`. So a block dominates
    /// itself, and every block dominates an unreachable one.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.nodes[block.index()].is_none_or(|inner| {
            self.nodes[dominator.index()]
                .is_some_and(|outer| (outer.start..outer.end).contains(&inner.start))
        })
    }
}

/// The immediate dominator of each reachable block, both as preorder numbers.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    let count = cfg.preorder.len();
    let mut forest = Forest::new(cfg);
    let mut dominators = vec![0; count];
    // Linked lists of the blocks that have each block as their semidominator.
    let mut first_waiting = vec![None; count];
    let mut next_waiting = vec![None; count];
    for number in (0..count).rev() {
        let waiting = std::iter::successors(first_waiting[number], |&at: &usize| next_waiting[at]);
        for block in waiting {
            let least = forest.least_on_path(block, number);
            dominators[block] = if forest.nodes[least].semi < number { least } else { number };
        }
        for predecessor in cfg.visits_of(cfg.predecessors(cfg.preorder[number])) {
            let least = forest.least_on_path(predecessor.number as usize, number);
            forest.nodes[number].semi = forest.nodes[number].semi.min(forest.nodes[least].semi);
        }
        next_waiting[number] = first_waiting[forest.nodes[number].semi].replace(number);
    }
    for number in 1..count {
        if dominators[number] != forest.nodes[number].semi {
            dominators[number] = dominators[dominators[number]];
        }
    }
    dominators
}

/// The search tree, with paths compressed among the blocks whose semidominators are known.
struct Forest {
    nodes: Vec<ForestNode>,
    path: Vec<usize>,
}

#[derive(Clone, Copy)]
struct ForestNode {
    ancestor: usize,
    semi: usize,
    /// The block with the least semidominator on the way to `ancestor`, which is left out.
    least: usize,
}

impl Forest {
    fn new(cfg: &Cfg) -> Self {
        let nodes = cfg.visits_of(&cfg.preorder).map(|visit| ForestNode {
            ancestor: visit.parent as usize,
            semi: visit.number as usize,
            least: visit.number as usize,
        });
        Self { nodes: nodes.collect(), path: Vec::new() }
    }

    /// Of `start` and its ancestors numbered above `limit`, the one with the least semidominator.
    fn least_on_path(&mut self, start: usize, limit: usize) -> usize {
        let mut at = start;
        while self.nodes[at].ancestor > limit {
            self.path.push(at);
            at = self.nodes[at].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let above = self.nodes[self.nodes[below].ancestor];
            if self.nodes[above.least].semi < self.nodes[self.nodes[below].least].semi {
                self.nodes[below].least = above.least;
            }
            self.nodes[below].ancestor = above.ancestor;
        }
        self.nodes[start].least
    }
}
