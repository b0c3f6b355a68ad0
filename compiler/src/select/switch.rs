//! Switches: a binary search over runs of cases, with jump tables where they are dense.

use iced_x86::ConditionCode;

use super::opcodes::CMP;
use super::{Part, Selector};
use crate::hir::Value;
use crate::mir::{BlockId, Class, Inst, JumpTable, Op, Operand, Role, Var};
use crate::ty::Ty;
use crate::{Fault, Pass};

/// Up to this many runs, a chain of compares beats both a table and a search.
const MAX_CHAIN: usize = 3;
/// A table may have this many entries for each run.
const MAX_SPREAD: u64 = 8;

/// Consecutive cases with one target.
#[derive(Clone, Copy)]
struct Run {
    first: u32,
    last: u32,
    target: BlockId,
}

/// The word being switched on.
#[derive(Clone, Copy)]
struct Scrutinee {
    var: Var,
    /// The largest value of its type.
    largest: u32,
    /// What the compares so far have shown it to lie between.
    at_least: u32,
    at_most: u32,
    default: BlockId,
}

/// `cases` is sorted, and only its low words count.
fn runs(cases: &[(u128, BlockId)]) -> Vec<Run> {
    let runs = cases.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1);
    runs.map(|run| Run {
        first: run[0].0 as u32,
        last: run[run.len() - 1].0 as u32,
        target: run[0].1,
    })
    .collect()
}

impl Selector<'_> {
    pub(super) fn switch(&mut self, value: Value, default: BlockId, cases: &[(u128, BlockId)]) {
        let mut cases = cases.to_vec();
        cases.sort_unstable();
        let ty = self.source.ty(value);
        let largest = u32::MAX >> (32 - ty.bits().min(32));
        let var = self.widened(value, false);
        let scrutinee = Scrutinee { var, largest, at_least: 0, at_most: largest, default };
        if ty != Ty::I64 {
            return self.search(scrutinee, &runs(&cases));
        }
        let high = self.part_in_register_or_memory(value, Part::High);
        for group in cases.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32) {
            let next_group = self.function.add_label();
            if !self.has_fault(Fault::Switch64LowHalf) {
                self.jump_on(high, ConditionCode::ne, (group[0].0 >> 32) as u32, next_group);
            }
            self.search(scrutinee, &runs(group));
            self.place_label(next_group);
        }
        self.jump(Operand::Block(default));
    }

    fn jump_on(&mut self, word: Operand, condition: ConditionCode, bound: u32, target: Operand) {
        self.alu(&CMP, Class::Word, word, Operand::Imm(bound as i32));
        self.jump_if(condition, target);
    }

    /// Never falls through.
    fn search(&mut self, scrutinee: Scrutinee, runs: &[Run]) {
        if runs.len() <= MAX_CHAIN {
            return self.chain(scrutinee, runs);
        }
        let span = u64::from(runs[runs.len() - 1].last - runs[0].first);
        if span < MAX_SPREAD * runs.len() as u64 && self.options.runs(Pass::JumpTables) {
            return self.jump_table(scrutinee, runs);
        }
        if !self.options.runs(Pass::SearchTrees) {
            return self.chain(scrutinee, runs);
        }
        let (lower, upper) = runs.split_at(runs.len() / 2);
        let (pivot, upper_label) = (upper[0].first, self.function.add_label());
        self.jump_on(scrutinee.var.into(), ConditionCode::ae, pivot, upper_label);
        self.search(Scrutinee { at_most: pivot - 1, ..scrutinee }, lower);
        self.place_label(upper_label);
        self.search(Scrutinee { at_least: pivot, ..scrutinee }, upper);
    }

    fn chain(&mut self, mut scrutinee: Scrutinee, runs: &[Run]) {
        for run in runs {
            let (word, target) = (scrutinee.var.into(), Operand::Block(run.target));
            if run.first == scrutinee.at_least {
                if run.last == scrutinee.at_most {
                    return self.jump(target);
                }
                self.jump_on(word, ConditionCode::be, run.last, target);
                scrutinee.at_least = run.last + 1;
            } else if run.first == run.last {
                self.jump_on(word, ConditionCode::e, run.first, target);
            } else {
                let distance = self.distance(scrutinee, run.first);
                self.jump_on(distance.into(), ConditionCode::be, run.last - run.first, target);
            }
        }
        self.jump(Operand::Block(scrutinee.default));
    }

    /// The scrutinee less `origin`, which wraps to a large number if the scrutinee is below it.
    fn distance(&mut self, scrutinee: Scrutinee, origin: u32) -> Var {
        let difference = self.displaced(scrutinee.var, origin.wrapping_neg() as i32);
        self.temporary_from(Class::Word, difference)
    }

    fn jump_table(&mut self, scrutinee: Scrutinee, runs: &[Run]) {
        let (first, last) = (runs[0].first, runs[runs.len() - 1].last);
        let mut targets = vec![scrutinee.default; (last - first) as usize + 1];
        for run in runs {
            let mut case = run.first;
            loop {
                targets[case.wrapping_sub(first) as usize] = run.target;
                let next = case.wrapping_add(1) & scrutinee.largest;
                let tests_next = self.has_fault(Fault::JumpTableWraps);
                if if tests_next { next > run.last } else { case == run.last } {
                    break;
                }
                case = next;
            }
        }
        let index = self.distance(scrutinee, first);
        if (first, last) != (scrutinee.at_least, scrutinee.at_most) {
            self.jump_on(
                index.into(),
                ConditionCode::a,
                last - first,
                Operand::Block(scrutinee.default),
            );
        }
        let offset = self.pool.reserve(4 * targets.len() as u32, 4);
        let table = self.function.tables.len() as u32;
        self.function.tables.push(JumpTable { offset, targets });
        self.push(Inst::new(Op::JumpTable(table), Role::Read, [index.into()]));
    }
}
