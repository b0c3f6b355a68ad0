//! Control flow.
//!
//! A *region* starts in the current block and ends in a new current block that its start
//! dominates, with sequences of code nested in it. Each edge remembers the scope that it leaves
//! with, and a block's scope is what its incoming edges have in common.

mod branches;
mod conditions;
mod graph;
mod loops;
mod phis;
mod switches;
mod tangles;

pub use conditions::Condition;
pub use graph::Graph;
use phidiff_ir::{Feature, FeatureSet};

use crate::builder::Builder;
use crate::odds::ODDS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    If,
    Switch,
    /// A conditional `break`, `continue` or `return`.
    Leave,
    /// A branch that is never taken, to `unreachable` or a trap.
    Impossible,
    Counted,
    /// A few blocks joined at random, mostly into an irreducible loop.
    Tangle,
    /// A loop around a switch, as interpreters and state machines have.
    Dispatch,
    /// A walk along a linked list.
    Chase,
    /// A `cmpxchg` loop.
    Retry,
    /// Many values that stay live across other code.
    Pressure,
    StackScope,
    Helper,
}

impl Region {
    pub fn needs(self) -> FeatureSet {
        use Feature::*;
        let looping = Branches | Loops | Phis;
        match self {
            Self::If | Self::Leave => Branches.into(),
            Self::Switch => Branches | Switch,
            Self::Impossible => Branches | Unreachable,
            Self::Counted => Branches | Loops,
            Self::Tangle => Branches | Phis,
            Self::Dispatch => looping | Switch,
            Self::Chase => looping | Loads | AddressInitializers,
            Self::Retry => looping | Atomics | Cmpxchg,
            Self::Pressure => FeatureSet::empty(),
            Self::StackScope => Alloca.into(),
            Self::Helper => InternalCalls.into(),
        }
    }
}

impl Builder<'_> {
    /// Adds snippets and regions of about `size` instructions in all.
    pub fn sequence(&mut self, size: usize) {
        let end = self.program.size + size;
        // A snippet may add nothing, so the size alone would not end this loop.
        for _ in 0..2 * size {
            let left = end.saturating_sub(self.program.size);
            if left == 0 || self.choices.is_exhausted() {
                break;
            }
            let has_room = left >= ODDS.least_region && !self.theme.regions.is_empty();
            if has_room && self.choices.chance(self.theme.branchiness) {
                let size = self.choices.within(left / 4..=left - 1);
                self.region(size);
            } else {
                self.snippet();
            }
        }
    }

    /// A sequence that is only ever left at its end, or by returning.
    pub fn enclosed_sequence(&mut self, size: usize) {
        let exits = std::mem::take(&mut self.draft.graph.exits);
        self.sequence(size);
        self.draft.graph.exits = exits;
    }

    fn region(&mut self, size: usize) {
        match self.choices.weighted(&self.theme.regions) {
            Region::If => self.conditional(size),
            Region::Switch => self.switch(size),
            Region::Leave => self.early_exit(),
            Region::Impossible => self.impossible_branch(),
            Region::Counted => _ = self.counted_loop(size),
            Region::Tangle => self.tangle(size),
            Region::Dispatch => _ = self.dispatch_loop(size),
            Region::Chase => _ = self.chase(size),
            Region::Retry => _ = self.retry_loop(),
            Region::Pressure => self.pressure(size),
            Region::StackScope => _ = self.stack_scope(size),
            Region::Helper => _ = self.new_helper(size),
        }
    }

    fn pressure(&mut self, size: usize) {
        let (least, most) = self.choices.weighted(ODDS.held_values);
        let count = self.choices.within(least..=most).min(size);
        let common = self.some_type();
        let mut held = Vec::with_capacity(count);
        for _ in 0..count {
            let ty = if self.choices.flip() { common } else { self.some_type() };
            let (source, op) = (self.variable_if(true, ty), self.total_op(ty));
            let partner = self.known(ty);
            if let Some(value) = self.binary(op, source, partner) {
                self.facts_mut(value).is_held = true;
                held.push(value);
            }
        }
        self.sequence(size - count);
        held.iter().for_each(|value| self.facts_mut(*value).is_held = false);
        self.choices.shuffle(&mut held);
        self.observe(held);
    }
}
