//! Two-way branches: diamonds, triangles, early exits and branches that are never taken.

use phidiff_ir::{BinaryOp, BlockId, Feature, Flags, Inst, Intrinsic, Terminator, Value};
use smallvec::SmallVec;

use crate::builder::Builder;
use crate::facts::Facts;
use crate::odds::ODDS;

/// Instructions that belong to no block, and can be repeated wherever their scope holds.
#[derive(Default)]
struct Passage {
    insts: Vec<Inst>,
    is_at_end: bool,
}

/// A branch to `taken` if `condition` has the value `when`.
pub fn branch(condition: Value, when: bool, taken: BlockId, other: BlockId) -> Terminator {
    let (if_true, if_false) = if when { (taken, other) } else { (other, taken) };
    Terminator::Branch { condition, if_true, if_false }
}

impl Builder<'_> {
    /// Goes to one of two blocks, depending on the input.
    pub(super) fn fork(&mut self, first: BlockId, second: BlockId, count: Option<Value>) {
        let (condition, when) = (self.branch_condition(), self.choices.flip());
        let terminator =
            match self.theme.has(Feature::Switch) && self.choices.chance(ODDS.bool_switch) {
                true if first == second => {
                    Terminator::Switch { value: condition, default: first, cases: Vec::new() }
                }
                true => Terminator::Switch {
                    value: condition,
                    default: second,
                    cases: vec![(when.into(), first)],
                },
                false => branch(condition, when, first, second),
            };
        self.terminate_counting(terminator, count);
    }

    pub(super) fn conditional(&mut self, size: usize) {
        let join = self.new_block();
        let count = match self.choices.below(16) {
            15 if self.theme.has(Feature::MultiEdges) => 0,
            0..8 => 1,
            _ => 2,
        };
        let arms: SmallVec<[BlockId; 2]> = (0..count).map(|_| self.new_block()).collect();
        let target = |index| arms.get(index).copied().unwrap_or(join);
        self.fork(target(0), target(1), None);
        self.write_arms(&arms, join, size);
    }

    /// Fills `arms`, to which the current block has just branched, and goes on at `join`.
    pub(super) fn write_arms(&mut self, arms: &[BlockId], join: BlockId, size: usize) {
        let is_alike = arms.len() > 1 && self.choices.chance(ODDS.alike_arms);
        let passage = if is_alike { self.compose_passage() } else { Passage::default() };
        let scope = self.draft.scope.clone();
        self.draft.graph.exits.push(join);
        for &arm in arms {
            self.enter(arm);
            if !passage.is_at_end {
                self.repeat(&passage);
            }
            let size = self.choices.within(0..=size / arms.len());
            self.sequence(size);
            if passage.is_at_end {
                self.repeat(&passage);
            }
            self.jump(join);
        }
        self.draft.graph.exits.pop();
        if self.theme.has(Feature::Unreachable) && self.choices.chance(ODDS.orphan_block) {
            let orphan = self.new_block();
            self.enter(orphan);
            self.draft.scope = scope;
            self.jump(join);
        }
        self.enter(join);
    }

    /// A few snippets, written in a block that is then thrown away.
    fn compose_passage(&mut self) -> Passage {
        let (scratch, outer) = (self.new_block(), self.draft.scope.len());
        let block = std::mem::replace(&mut self.draft.block, scratch);
        for _ in 0..self.choices.within(1..=3) {
            self.snippet();
        }
        let insts = std::mem::take(self.draft.insts());
        self.draft.block = block;
        self.draft.scope.truncate(outer);
        Passage { insts, is_at_end: self.choices.flip() }
    }

    fn repeat(&mut self, passage: &Passage) {
        let mut copies: Vec<(Value, Value)> = Vec::new();
        for inst in &passage.insts {
            let mut inst = inst.clone();
            inst.op.for_each_operand_mut(|operand| {
                let copy = copies.iter().find(|(original, _)| original == operand);
                *operand = copy.map_or(*operand, |(_, copy)| *copy);
            });
            if let Some(result) = &mut inst.result {
                let facts: Facts = *self.facts(*result);
                let copy = self.draft.define(facts);
                copies.push((std::mem::replace(result, copy), copy));
            }
            self.append(inst);
        }
    }

    pub(super) fn early_exit(&mut self) {
        let exits = &self.draft.graph.exits;
        let exit = exits.get(self.choices.below(exits.len() + 1)).copied();
        let (away, next) = (exit.unwrap_or_else(|| self.new_block()), self.new_block());
        // Two tests, so that most inputs go on to the code that follows.
        self.begin_tail();
        let (first, second) = (self.condition(), self.bit_test());
        let both = self.binary(BinaryOp::And, first, second).unwrap_or(first);
        self.terminate(branch(both, true, away, next));
        let can_trap = self.theme.has(Feature::Trap | Feature::Unreachable);
        if exit.is_none() && can_trap && self.choices.chance(ODDS.trap) {
            self.dead_end(away, true);
        } else if exit.is_none() {
            self.enter(away);
            self.leave_function();
        }
        self.enter(next);
    }

    pub(super) fn impossible_branch(&mut self) {
        let (never, next, when) = (self.new_block(), self.new_block(), self.choices.flip());
        let condition = self.certainty(!when);
        self.terminate(branch(condition, when, never, next));
        let traps = self.choices.flip();
        self.dead_end(never, traps);
        self.enter(next);
    }

    /// Writes a block that ends in `unreachable`. No run may reach it unless it `traps`.
    pub(super) fn dead_end(&mut self, block: BlockId, traps: bool) {
        self.arrive(block, 0);
        if traps {
            self.effect(Intrinsic::Trap, &[], Flags::empty());
        }
        self.terminate(Terminator::Unreachable);
    }
}
