//! Live intervals, from one backward walk that also removes dead instructions.
//!
//! Instruction `i` reads at position `2i` and writes at `2i + 1`, so a variable that dies there
//! does not overlap one that is born there. An interval is a list of half-open segments.

use std::num::NonZeroU32;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use super::Liveness;
use crate::mir::{BlockId, Function, Inst, Op, Var};
use crate::{Options, Pass};

#[derive(Clone, Copy, PartialEq, Eq)]
struct SegmentId(u32);
entity_impl!(SegmentId);

#[derive(Clone, Copy)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    next: PackedOption<SegmentId>,
}

pub struct Intervals {
    segments: PrimaryMap<SegmentId, Segment>,
    heads: Vec<PackedOption<SegmentId>>,
    lengths: Vec<u32>,
    /// The variable of each segment as it was made or lengthened, from the last start to the first.
    closings: Vec<Var>,
}

impl Intervals {
    pub fn new(function: &mut Function, liveness: &Liveness, options: &Options) -> Self {
        let count = function.vars.len();
        let intervals = Self {
            segments: PrimaryMap::with_capacity(2 * count),
            heads: vec![None.into(); count],
            lengths: vec![0; count],
            closings: Vec::with_capacity(2 * count),
        };
        let mut builder = Builder {
            intervals,
            liveness,
            removes_dead: options.runs(Pass::DeadInstructions),
            open_until: vec![None; count],
            opened: Vec::with_capacity(count),
        };
        for block in function.blocks.keys().rev() {
            builder.block(function, block);
        }
        let intervals = builder.intervals;
        let is_dead = |phi| liveness.is_candidate(phi) && intervals.first(phi).is_none();
        function.phi_inputs.retain(|input| !is_dead(input.phi));
        intervals
    }

    #[inline]
    pub fn first(&self, var: Var) -> Option<Segment> {
        self.heads[var.index()].map(|head| self.segments[head])
    }

    #[inline]
    pub fn after(&self, segment: Segment) -> Option<Segment> {
        segment.next.map(|next| self.segments[next])
    }

    /// The number of positions in the interval.
    pub fn length(&self, var: Var) -> u32 {
        self.lengths[var.index()]
    }

    pub fn of(&self, var: Var) -> impl Iterator<Item = Segment> {
        std::iter::successors(self.first(var), |last| self.after(*last))
    }

    /// The variables in the order in which they start, and some of them again later.
    pub fn starts(&self) -> impl Iterator<Item = Var> {
        self.closings.iter().rev().copied()
    }

    /// Whether the lists that begin with these two segments share a position.
    #[inline]
    pub fn overlap(&self, mut a: Segment, mut b: Segment) -> bool {
        while a.start.max(b.start) >= a.end.min(b.end) {
            let earlier = if a.end <= b.start { &mut a } else { &mut b };
            let Some(next) = self.after(*earlier) else { return false };
            *earlier = next;
        }
        true
    }

    /// Adds a segment before all that the variable has.
    #[inline]
    fn prepend(&mut self, var: Var, start: u32, end: u32) {
        self.closings.push(var);
        self.lengths[var.index()] += end - start;
        let head = &mut self.heads[var.index()];
        match head.expand().map(|first| &mut self.segments[first]) {
            Some(first) if first.start <= end => first.start = start,
            _ => *head = self.segments.push(Segment { start, end, next: *head }).into(),
        }
    }
}

struct Builder<'a> {
    intervals: Intervals,
    liveness: &'a Liveness,
    removes_dead: bool,
    /// For each variable that is live at the walk's position, where its segment ends.
    open_until: Vec<Option<NonZeroU32>>,
    /// The variables that have been live in this block.
    opened: Vec<Var>,
}

impl Builder<'_> {
    fn block(&mut self, function: &mut Function, block: BlockId) {
        let range = function.blocks[block].insts.clone();
        let liveness = self.liveness;
        liveness.for_each_live_out(block, |var| self.open(var, 2 * range.end as u32));
        for index in range.clone().rev() {
            if !self.inst(function, &function.insts[index], 2 * index as u32) {
                function.insts[index].delete();
            }
        }
        for var in self.opened.drain(..) {
            if let Some(end) = self.open_until[var.index()].take() {
                self.intervals.prepend(var, 2 * range.start as u32, end.get());
            }
        }
    }

    /// Whether the instruction is needed.
    #[inline]
    fn inst(&mut self, function: &Function, inst: &Inst, position: u32) -> bool {
        if let Some(var) = inst.written().filter(|var| self.liveness.is_candidate(*var)) {
            // A dead phi always goes, or it might share a register with another phi.
            let may_go = (self.removes_dead && !inst.pinned) || inst.op == Op::Phi;
            if may_go && self.open_until[var.index()].is_none() {
                return false;
            }
            self.close(var, position + 1);
        }
        for register in inst.writes {
            self.open(register.into(), position + 2);
            self.close(register.into(), position);
        }
        inst.reads.iter().for_each(|register| self.open(register.into(), position + 1));
        inst.for_each_read(function, |var| {
            if self.liveness.is_candidate(var) {
                self.open(var, position + 1);
            }
        });
        true
    }

    #[inline]
    fn open(&mut self, var: Var, end: u32) {
        let open_until = &mut self.open_until[var.index()];
        if open_until.is_none() {
            *open_until = NonZeroU32::new(end);
            self.opened.push(var);
        }
    }

    #[inline]
    fn close(&mut self, var: Var, start: u32) {
        let end = self.open_until[var.index()].take().map_or(start + 1, NonZeroU32::get);
        self.intervals.prepend(var, start, end);
    }
}
