//! Loops with one header: counted loops, walks along a list, and `cmpxchg` retries.

use phidiff_ir::IntPredicate::*;
use phidiff_ir::{
    BinaryOp, BlockId, Constant, Feature, Flags, Lane, Op, PAIR_FLAG, PAIR_VALUE, Symbol,
    Terminator, Value,
};

use super::branches::branch;
use super::phis::Header;
use crate::builder::Builder;
use crate::facts::fills_bytes;
use crate::objects::{List, POINTEE, Place};
use crate::odds::ODDS;

/// How a counted loop counts: from `start`, by `step`, until it reaches `limit`.
struct Count {
    start: Value,
    step: i32,
    limit: Value,
    /// Every value of the count is from 0 to this, and fits in seven bits.
    most: Option<u32>,
}

impl Builder<'_> {
    /// Notes that what follows runs up to `trips` times, unless that is too often. Returns the
    /// number of repeats to go back to.
    pub(super) fn begin_repeats(&mut self, trips: usize) -> Option<usize> {
        let outer = self.draft.graph.repeats;
        (outer * trips <= ODDS.most_repeats).then_some(())?;
        self.draft.graph.repeats = outer * trips;
        Some(outer)
    }

    /// Jumps to a new header, whose counter starts as `count`.
    fn begin_loop(&mut self, count: Option<Value>) -> Header {
        let block = self.new_block();
        self.terminate_counting(Terminator::Jump(block), count);
        self.open_header(block, usize::MAX)
    }

    /// A loop's body, from which `break` goes to `exit` and `continue` to the body's end.
    fn loop_body(&mut self, header: &Header, exit: BlockId, size: usize) {
        let latch = (self.choices.below(4) == 3).then(|| self.new_block());
        let outer = self.draft.graph.exits.len();
        self.draft.graph.exits.extend([exit].into_iter().chain(latch));
        self.sequence(size);
        self.draft.graph.exits.truncate(outer);
        if let Some(latch) = latch {
            self.jump(latch);
            self.enter(latch);
        }
        self.avoid_self_loop(header.block);
        self.advance(header);
    }

    pub(super) fn end_loop(&mut self, header: &Header, exit: BlockId, repeats: usize) {
        self.close_header(header);
        self.draft.graph.repeats = repeats;
        self.enter(exit);
    }

    fn choose_count(&mut self, trips: u32) -> Count {
        let varying = self.varying_int();
        let ty = self.ty(varying);
        let step = self.choices.pick(&[1, 1, 1, -1, -1, 2, 4, -3]);
        let span = i32::abs(step) * trips as i32;
        match self.choices.below(4) {
            // Anywhere in the type, so that the count may wrap round.
            0 => {
                let start = if self.choices.flip() { varying } else { self.constant(ty) };
                let limit = self.adjust(BinaryOp::Add, start, step * trips as i32);
                Count { start, step, limit, most: None }
            }
            kind => {
                let far = if kind == 1 && step.abs() == 1 {
                    let extra = self.confine(varying, trips - 1);
                    self.adjust(BinaryOp::Add, extra, 1)
                } else {
                    self.int(ty, span)
                };
                let zero = self.int(ty, 0);
                let (start, limit) = if step > 0 { (zero, far) } else { (far, zero) };
                Count { start, step, limit, most: Some(span as u32) }
            }
        }
    }

    /// Branches to `more` while `value` has not reached the limit.
    fn count_test(
        &mut self,
        count: &Count,
        value: Value,
        more: BlockId,
        exit: BlockId,
    ) -> Terminator {
        let tests: &[_] = match (count.most, count.step > 0) {
            (None, _) => &[(Ne, true), (Eq, false)],
            (_, true) => {
                &[(Ne, true), (Eq, false), (Slt, true), (Ult, true), (Sge, false), (Uge, false)]
            }
            (_, false) => {
                &[(Ne, true), (Eq, false), (Sgt, true), (Ugt, true), (Sle, false), (Ule, false)]
            }
        };
        let (predicate, when) = self.choices.pick(tests);
        branch(self.test(predicate, value, count.limit), when, more, exit)
    }

    fn next_count(&mut self, count: &Count, counter: Value) -> Value {
        let ty = self.ty(counter);
        let (op, step) =
            self.choices.pick(&[(BinaryOp::Add, count.step), (BinaryOp::Sub, -count.step)]);
        let holds = if step > 0 { Flags::NSW | Flags::NUW } else { Flags::NSW };
        let flags =
            if count.most.is_some() && self.choices.flip() { holds } else { Flags::empty() };
        let op = Op::Binary { op, lhs: counter, rhs: self.int(ty, step) };
        let next = self.emit_with(ty, op, flags).unwrap_or(counter);
        self.facts_mut(next).most = count.most;
        self.trust(next)
    }

    pub(super) fn counted_loop(&mut self, size: usize) -> Option<()> {
        let in_memory = self.theme.has(Feature::Loads | Feature::Stores)
            && (!self.theme.has(Feature::Phis) || self.choices.chance(ODDS.counter_in_memory));
        (in_memory || self.theme.has(Feature::Phis)).then_some(())?;
        let trips = self.choices.within(ODDS.trips);
        let repeats = self.begin_repeats(trips)?;
        let count = self.choose_count(trips as u32);
        let ty = self.ty(count.start);
        let cell = (in_memory && fills_bytes(ty)).then(|| self.result_slot(self.size_of(ty)));
        let cell = cell.filter(|(cell, align)| self.store_to(*cell, count.start, *align).is_some());
        if cell.is_none() && !self.theme.has(Feature::Phis) {
            self.draft.graph.repeats = repeats;
            return None;
        }
        let header = self.begin_loop(cell.is_none().then_some(count.start));
        let counter = header
            .counter
            .or_else(|| cell.and_then(|(cell, align)| self.load_from(cell, ty, align)))?;
        self.facts_mut(counter).most = count.most;
        let (exit, tests_first) = (self.new_block(), self.choices.below(3) == 2);
        if tests_first {
            let body = self.new_block();
            self.begin_tail();
            let test = self.count_test(&count, counter, body, exit);
            self.terminate(test);
            self.enter(body);
        }
        // Counting early keeps the old and the new count live together.
        let early = self.choices.flip().then(|| self.next_count(&count, counter));
        self.loop_body(&header, exit, size);
        self.begin_tail();
        let next = early.unwrap_or_else(|| self.next_count(&count, counter));
        if let Some((cell, align)) = cell {
            self.store_to(cell, next, align);
        }
        let back = match tests_first {
            true => Terminator::Jump(header.block),
            false => self.count_test(&count, next, header.block, exit),
        };
        self.terminate_counting(back, header.counter.and(Some(next)));
        self.end_loop(&header, exit, repeats);
        Some(())
    }

    pub(super) fn chase(&mut self, size: usize) -> Option<()> {
        let can_move = self.theme.has(Feature::Gep);
        let list = self.list();
        (can_move || !list.link.is_ptr()).then_some(())?;
        let repeats = self.begin_repeats(List::LENGTH)?;
        let [first, second] = list.heads.map(|offset| {
            self.intern(Constant::address(list.link, Symbol::Global(list.global), offset.into()))
        });
        let condition = self.bit_test();
        let head = self.select(condition, first, second).unwrap_or(first);
        self.facts_mut(head).place = Some(Place::NOWHERE);
        let header = self.begin_loop(Some(head));
        let (node, exit) = (header.counter?, self.new_block());
        let data = self.displace(node, list.data_offset.into(), POINTEE.global())?;
        self.touch(data);
        let early = self.choices.flip().then(|| self.follow(node, &list));
        self.loop_body(&header, exit, size);
        self.begin_tail();
        let next = early.unwrap_or_else(|| self.follow(node, &list))?;
        let null = self.intern(Constant::splat(list.link, Lane::Bits(0)));
        let (predicate, when) = self.choices.pick(&[(Ne, true), (Eq, false)]);
        let is_more = self.test(predicate, next, null);
        self.terminate_counting(branch(is_more, when, header.block, exit), Some(next));
        self.end_loop(&header, exit, repeats);
        self.touch(data)
    }

    /// Loads the link of `node`.
    fn follow(&mut self, node: Value, list: &List) -> Option<Value> {
        let link = self.displace(node, list.link_offset.into(), Place::NOWHERE)?;
        let link = self.as_pointer(link)?;
        let next = self.load_from(link, list.link, self.pointer_bytes())?;
        self.facts_mut(next).place = Some(Place::NOWHERE);
        Some(next)
    }

    /// Loads from a [`POINTEE`], or stores to it.
    fn touch(&mut self, address: Value) -> Option<()> {
        let (ptr, ty) = (self.as_pointer(address)?, self.machine_int());
        if self.choices.flip() {
            return self.load_from(ptr, ty, self.size_of(ty)).map(drop);
        }
        let value = self.known(ty);
        self.store_to(ptr, value, self.size_of(ty))
    }

    /// Applies an operation to a cell, again and again until no other write came between.
    pub(super) fn retry_loop(&mut self) -> Option<()> {
        let repeats = self.begin_repeats(2)?;
        let cell = self.cell();
        // A wrong first guess makes the loop go round without a rival.
        let guess = self.likely_contents(cell).unwrap_or_else(|| self.known(cell.ty));
        // A weak exchange may go round any number of times, so nothing else may count the trips.
        let is_weak = self.theme.has(Feature::WeakCmpxchg) && self.choices.below(3) == 2;
        let (block, exit) = (self.new_block(), self.new_block());
        let (op, operand) = (self.total_op(cell.ty), self.known(cell.ty));
        self.terminate_counting(Terminator::Jump(block), Some(guess));
        let header = if is_weak {
            self.open_bare_header(block)
        } else {
            self.open_header(block, usize::MAX)
        };
        let expected = header.counter?;
        self.avoid_self_loop(block);
        self.advance(&header);
        let new = self.binary(op, expected, operand).unwrap_or(operand);
        self.begin_tail();
        let pair =
            self.exchange(cell, expected, new, if is_weak { Flags::WEAK } else { Flags::empty() })?;
        let predicate = self.choices.pick(&[Eq, Eq, Ne]);
        let (outcome, old) = match is_weak {
            true => (self.field(pair, PAIR_FLAG)?, self.field(pair, PAIR_VALUE)?),
            false => self.exchange_outcome(pair, expected, predicate)?,
        };
        self.terminate_counting(
            branch(outcome, is_weak || predicate == Eq, exit, block),
            Some(old),
        );
        self.end_loop(&header, exit, repeats);
        Some(())
    }
}
