//! Havlak's loop nesting forest, with Ramalingam's change that makes it near-linear.
//!
//! A loop's header is the target of a back edge. Its body is the header's descendants in the search
//! that reach such an edge through other descendants. A loop is irreducible if it can be entered at
//! another block than its header. Blocks go by their preorder numbers while the forest is built.

use cranelift_entity::EntityRef;

use super::Cfg;
use crate::BlockId;

/// The loops of a function, each named by its header.
#[derive(Clone, Debug)]
pub struct Loops {
    places: Vec<Place>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    enclosing: Option<BlockId>,
    depth: u32,
    is_header: bool,
    is_irreducible: bool,
}

/// An edge that is no back edge. It can lie only in loops headed by `common_ancestor` or above.
struct Edge {
    common_ancestor: usize,
    from: usize,
    to: usize,
}

/// A block, standing for its whole loop once that is found.
#[derive(Clone, Copy)]
struct Node {
    /// A header around the block, or the block itself: a union-find link.
    outer: usize,
    /// The head of a linked list of the edges that enter the block or its loop.
    last_entry: Option<usize>,
    /// The least common ancestor of any such edge.
    entered_from: usize,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Self {
        let edges = forward_edges(cfg);
        let mut nodes: Vec<_> = (0..cfg.preorder.len())
            .map(|number| Node { outer: number, last_entry: None, entered_from: number })
            .collect();
        edges.iter().rev().for_each(|edge| nodes[edge.to].entered_from = edge.common_ancestor);

        let mut places = vec![Place::default(); cfg.block_count()];
        let mut earlier_entry = vec![None; edges.len()];
        let mut unlisted = edges.iter().enumerate().rev().peekable();
        let mut pending = Vec::new();
        for (number, &header) in cfg.preorder.iter().enumerate().rev() {
            while let Some((index, edge)) = unlisted.next_if(|(_, e)| e.common_ancestor == number) {
                let target = outermost(&mut nodes, edge.to);
                earlier_entry[index] = nodes[target].last_entry.replace(index);
            }
            let sources = cfg.visits_of(cfg.predecessors(header)).map(|from| from.number as usize);
            pending.extend(sources.filter(|&from| cfg.is_back_edge(cfg.preorder[from], header)));
            places[header.index()].is_header = !pending.is_empty();
            while let Some(source) = pending.pop() {
                let member = outermost(&mut nodes, source);
                if member != number {
                    let Node { last_entry, entered_from, .. } = nodes[member];
                    let entries = std::iter::successors(last_entry, |&index| earlier_entry[index]);
                    pending.extend(entries.map(|index| edges[index].from));
                    nodes[member].outer = number;
                    nodes[number].entered_from = nodes[number].entered_from.min(entered_from);
                    places[header.index()].is_irreducible |= entered_from < number;
                    places[cfg.preorder[member].index()].enclosing = Some(header);
                }
            }
        }

        for block in &cfg.preorder {
            let place = places[block.index()];
            let around = place.enclosing.map_or(0, |header| places[header.index()].depth);
            places[block.index()].depth = around + u32::from(place.is_header);
        }
        Self { places }
    }

    /// How many loops hold the block.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.places[block.index()].depth
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.places[block.index()].is_header
    }

    /// The header of the innermost loop around the block, apart from one that it heads itself.
    pub fn enclosing(&self, block: BlockId) -> Option<BlockId> {
        self.places[block.index()].enclosing
    }

    /// Whether the block heads a loop that has another way in.
    pub fn is_irreducible(&self, header: BlockId) -> bool {
        self.places[header.index()].is_irreducible
    }
}

/// The reachable edges that are not back edges, sorted by their common ancestors.
fn forward_edges(cfg: &Cfg) -> Vec<Edge> {
    let mut edges = Vec::new();
    let mut ancestors: Vec<u32> = Vec::new();
    for (&block, from) in cfg.preorder.iter().zip(cfg.visits_of(&cfg.preorder)) {
        ancestors.truncate(ancestors.partition_point(|&ancestor| ancestor <= from.parent));
        ancestors.push(from.number);
        for to in cfg.visits_of(cfg.successors(block)) {
            let common = ancestors[ancestors.partition_point(|&above| above <= to.number) - 1];
            if common != to.number {
                let [common_ancestor, from, to] =
                    [common, from.number, to.number].map(|number| number as usize);
                edges.push(Edge { common_ancestor, from, to });
            }
        }
    }
    edges.sort_unstable_by_key(|edge| edge.common_ancestor);
    edges
}

fn outermost(nodes: &mut [Node], mut number: usize) -> usize {
    while nodes[number].outer != number {
        nodes[number].outer = nodes[nodes[number].outer].outer;
        number = nodes[number].outer;
    }
    number
}
