//! Switches, and loops that dispatch through one.
//!
//! A selector is a few bits of a varying integer, spread over its type by a stride and a base. So
//! the values that it can take are known, and each case is either one of them or a near miss.

use phidiff_ir::{BinaryOp, BlockId, Constant, Feature, Terminator, Type, Value};
use smallvec::SmallVec;

use crate::builder::Builder;
use crate::choices::low_bits;
use crate::facts::is_wide_int;
use crate::numbers::width;
use crate::odds::ODDS;

/// A value to switch on, and all the bit patterns that it can have.
struct Selector {
    value: Value,
    range: Vec<u128>,
}

impl Builder<'_> {
    /// A selector that can take more than `least` values.
    fn selector(&mut self, least: usize) -> Selector {
        let source = self.varying_int();
        let ty = self.palette_type(|ty| ty.is_scalar() && is_wide_int(ty) && width(ty) >= 8);
        let ty = if self.choices.flip() { self.machine_int() } else { ty.unwrap_or(Type::I32) };
        let source = self.convert(source, ty).unwrap_or(source);
        let ty = self.ty(source);
        let mask =
            self.choices.pick(ODDS.selector_masks).max((least + 1).next_power_of_two() as u32 - 1);
        let mut value = self.confine(source, mask);
        let mut stride = 1;
        if self.choices.below(5) >= 3 {
            let distance = self.shift_distance(width(ty) - mask.ilog2());
            let (op, operand, factor) = match self.choices.flip() {
                true => (BinaryOp::Shl, distance.into(), 1 << distance),
                false => {
                    let factor = self.choose_number(ty.element()) | 1;
                    (BinaryOp::Mul, factor, factor)
                }
            };
            let operand = self.bits(ty, operand);
            if let Some(spread) = self.binary(op, value, operand) {
                (value, stride) = (spread, factor);
            }
        }
        let base = self.selector_base(ty, u128::from(mask).wrapping_mul(stride));
        if base != 0 {
            value = self.adjust(BinaryOp::Add, value, base as i128);
        }
        let pattern = |step: u32| {
            u128::from(step).wrapping_mul(stride).wrapping_add(base) & low_bits(width(ty))
        };
        Selector { value, range: (0..=mask).map(pattern).collect() }
    }

    /// Where a range of this span starts: often so that it ends at, or crosses, a limit of its type.
    fn selector_base(&mut self, ty: Type, span: u128) -> u128 {
        let limit = self.choices.pick(&[0, 0, 1 << (width(ty) - 1), 1 << (width(ty) / 2)]);
        let below = match self.choices.below(6) {
            0 | 1 => return 0,
            2 => return self.choose_number(ty.element()),
            3 => self.choices.pick(&[0, span / 2]),
            _ => span.wrapping_add(1),
        };
        u128::wrapping_sub(limit, below) & low_bits(width(ty))
    }

    /// Ends the block with a switch that goes to each of `targets` on some inputs. The first is the
    /// default, unless the cases leave nothing out.
    pub(super) fn fan_out(&mut self, targets: &[BlockId], count: Option<Value>) {
        self.begin_tail();
        let Selector { value, mut range } = self.selector(targets.len());
        let has_multi_edges = self.theme.has(Feature::MultiEdges);
        let is_total =
            has_multi_edges && self.theme.has(Feature::Unreachable) && self.choices.below(8) == 7;
        let mut left_out = Vec::new();
        if !is_total {
            for _ in 0..self.choices.within(1..=(range.len() / 3).min(range.len() - targets.len()))
            {
                let anywhere = self.choices.below(range.len());
                left_out.push(range.remove(self.choices.pick(&[0, range.len() - 1, anywhere])));
            }
        }
        let labels = self.spread_labels(&targets[usize::from(!is_total)..], targets, range.len());
        let mut cases: Vec<_> = range.iter().copied().zip(labels).collect();
        if has_multi_edges && self.choices.flip() {
            for pattern in left_out.iter().chain(range.first()) {
                let bit = self.choices.up_to(width(self.ty(value)) - 1);
                let decoy = pattern ^ 1 << bit;
                if cases.iter().all(|(case, _)| *case != decoy) {
                    cases.push((decoy, self.choices.pick(targets)));
                }
            }
        }
        if self.choices.flip() {
            self.choices.shuffle(&mut cases);
        }
        let default = if is_total { self.new_block() } else { targets[0] };
        self.terminate_counting(Terminator::Switch { value, default, cases }, count);
        if is_total {
            let scope = std::mem::take(&mut self.draft.scope);
            self.dead_end(default, false);
            self.draft.scope = scope;
        }
    }

    /// Labels for up to `count` cases: each of `needed`, and more of `all` if edges may repeat.
    fn spread_labels(&mut self, needed: &[BlockId], all: &[BlockId], count: usize) -> Vec<BlockId> {
        let mut labels = needed.to_vec();
        while self.theme.has(Feature::MultiEdges) && labels.len() < count {
            labels.push(self.choices.pick(all));
        }
        // Neighbours that share a label are lowered as a range.
        if self.choices.below(4) == 3 {
            labels.sort()
        } else {
            self.choices.shuffle(&mut labels)
        }
        labels
    }

    pub(super) fn switch(&mut self, size: usize) {
        let join = self.new_block();
        let arms: SmallVec<[BlockId; 6]> =
            (0..self.choices.within(ODDS.arms)).map(|_| self.new_block()).collect();
        let mut targets = arms.clone();
        if self.choices.flip() {
            targets.push(join);
        }
        self.choices.shuffle(&mut targets);
        self.fan_out(&targets, None);
        self.write_arms(&arms, join, size);
    }

    /// A loop whose header switches to arms that each go straight back. What it switches on is
    /// either read from a table of operations, or a state that each arm moves forwards.
    pub(super) fn dispatch_loop(&mut self, size: usize) -> Option<()> {
        let arms = self.choices.within(ODDS.dispatch_arms);
        let is_table = self.theme.has(Feature::Loads | Feature::I8 | Feature::Gep)
            && self.choices.below(3) < 2;
        let trips = if is_table { arms + 3 } else { arms };
        let repeats = self.begin_repeats(trips)?;
        let (block, exit) = (self.new_block(), self.new_block());
        let varying = self.varying_int();
        let start = self.confine(varying, 1);
        self.terminate_counting(Terminator::Jump(block), Some(start));
        let header = self.open_header(block, usize::MAX);
        let counter = header.counter?;
        let (value, next) = match is_table {
            true => (
                self.fetch_operation(counter, arms, trips)?,
                Some(self.adjust(BinaryOp::Add, counter, 1)),
            ),
            false => (counter, None),
        };
        let targets: Vec<_> = (0..arms).map(|_| self.new_block()).collect();
        let mut cases: Vec<_> = (0..).zip(targets.iter().copied()).collect();
        let is_total = is_table && self.theme.has(Feature::Unreachable) && self.choices.flip();
        let default = if is_total { self.new_block() } else { exit };
        cases.extend(is_total.then_some((arms as u128, exit)));
        self.terminate(Terminator::Switch { value, default, cases });
        if is_total {
            self.dead_end(default, false);
        }
        for (state, arm) in (0i32..).zip(targets) {
            self.enter(arm);
            let size = self.choices.within(0..=size / arms);
            self.sequence(size);
            if self.choices.flip() {
                self.advance(&header);
            }
            let next = next.unwrap_or_else(|| self.int(self.ty(counter), state + 1));
            match self.choices.below(4) {
                0..3 => self.terminate_counting(Terminator::Jump(block), Some(next)),
                _ => self.fork(block, exit, Some(next)),
            }
        }
        self.end_loop(&header, exit, repeats);
        Some(())
    }

    /// Reads entry `position` of a new table, which names every arm and ends with the way out.
    fn fetch_operation(&mut self, position: Value, arms: usize, length: usize) -> Option<Value> {
        let mut operations: Vec<_> = (0..length).map(|index| index % arms).collect();
        self.choices.shuffle(&mut operations);
        operations.push(arms);
        let ty = self.machine_int();
        let items = operations.into_iter().map(|operation| Constant::int(ty, operation as i128));
        let table = self.add_array("operations", ty, items.collect());
        let (base, size) = (self.address_in(table, 0), self.size_of(ty));
        let address = self.scaled_gep(base, position, size)?;
        self.load_from(address, ty, size)
    }
}
