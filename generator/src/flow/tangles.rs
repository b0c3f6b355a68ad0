//! Unstructured control flow: a row of blocks, with edges that skip forwards and edges that go back.
//!
//! One count of fuel runs through all the blocks, and each back edge spends some of it, so a
//! tangle always ends. An edge from outside into the middle of the row makes its loops irreducible.

use phidiff_ir::{BinaryOp, BlockId, Feature, IntPredicate, Terminator, Value};

use super::branches::branch;
use super::phis::Header;
use crate::builder::Builder;
use crate::odds::ODDS;

impl Builder<'_> {
    pub(super) fn tangle(&mut self, size: usize) {
        let trips = self.choices.within(ODDS.trips);
        let outer = self.theme.has(Feature::Loops).then(|| self.begin_repeats(trips)).flatten();
        let is_irreducible = outer.is_some() && self.theme.has(Feature::Irreducible);
        let count = self.choices.within(ODDS.arms);
        // The last is the way out.
        let row: Vec<_> = (0..=count).map(|_| self.new_block()).collect();
        let back_edges: Vec<_> = (0..count)
            .map(|node| match node + 1 == count {
                _ if outer.is_none() => None,
                true => Some(0),
                false if self.choices.flip() => None,
                false => Some(if is_irreducible { self.choices.below(node + 1) } else { 0 }),
            })
            .collect();
        let fuel = outer.map(|_| {
            let ty = self.machine_int();
            self.int(ty, trips as i32)
        });
        self.enter_row(&row[..count], is_irreducible, fuel);
        let shared = self.draft.scope.len();

        let mut headers: Vec<Header> = Vec::new();
        for (node, back_edge) in back_edges.iter().enumerate() {
            let fuel = if back_edges.contains(&Some(node)) {
                headers.push(self.open_header(row[node], shared));
                headers.last().and_then(|header| header.counter)
            } else {
                let mut edges = self.arrive(row[node], usize::MAX);
                let fuel = self.merge_counts(&edges, false);
                self.add_join_phis(&mut edges);
                fuel
            };
            let size = self.choices.within(0..=size / count);
            self.sequence(size);
            let header = back_edge
                .and_then(|target| headers.iter().find(|header| header.block == row[target]));
            match header.zip(fuel) {
                Some((header, fuel)) => {
                    self.go_back(header, row[node + 1], fuel, node + 1 == count)
                }
                None => self.go_forwards(&row[node + 1..], fuel),
            }
        }
        headers.iter().for_each(|header| self.close_header(header));
        self.draft.graph.repeats = outer.unwrap_or(self.draft.graph.repeats);
        self.enter(row[count]);
    }

    fn enter_row(&mut self, row: &[BlockId], is_irreducible: bool, fuel: Option<Value>) {
        if !is_irreducible {
            self.terminate_counting(Terminator::Jump(row[0]), fuel);
        } else if self.theme.has(Feature::Switch) && self.choices.below(5) == 4 {
            self.fan_out(row, fuel);
        } else {
            let side = self.choices.pick(&row[1..]);
            self.fork(row[0], side, fuel);
        }
    }

    /// Goes to the first block `ahead`, or on some inputs to a later one.
    fn go_forwards(&mut self, ahead: &[BlockId], fuel: Option<Value>) {
        match self.choices.below(6) {
            2..5 if ahead.len() > 1 => {
                let later = self.choices.pick(&ahead[1..]);
                self.fork(ahead[0], later, fuel);
            }
            5 if ahead.len() > 1 && self.theme.has(Feature::Switch) => self.fan_out(ahead, fuel),
            _ => self.terminate_counting(Terminator::Jump(ahead[0]), fuel),
        }
    }

    /// Goes back while there is fuel: always if `is_last`, and else on some inputs.
    fn go_back(&mut self, header: &Header, next: BlockId, fuel: Value, is_last: bool) {
        self.avoid_self_loop(header.block);
        self.advance(header);
        self.begin_tail();
        let left = self.adjust(BinaryOp::Add, fuel, -1);
        let (predicate, when) =
            self.choices.pick(&[(IntPredicate::Sgt, true), (IntPredicate::Sle, false)]);
        let zero = self.int(self.ty(fuel), 0);
        let mut condition = self.test(predicate, left, zero);
        if !is_last {
            let (wish, op) = (self.condition(), if when { BinaryOp::And } else { BinaryOp::Or });
            condition = self.binary(op, condition, wish).unwrap_or(condition);
        }
        self.terminate_counting(branch(condition, when, header.block, next), Some(left));
    }
}
