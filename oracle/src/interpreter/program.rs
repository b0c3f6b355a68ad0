//! A module in the form that runs fast: one list of steps, and a fixed register for each value.
//!
//! Constants sit in their registers from the start, so a call sets up nothing. Only a function
//! that is already running has to put its variables aside.

use std::ops::Range;
use std::sync::Arc;

use phidiff_ir::{
    BinaryOp, BlockId, CastOp, Flags, FloatPredicate, FuncId, IntPredicate, Intrinsic, Module,
    Ordering, PrimaryMap, Promises, RmwOp, Signature, Target, Value,
};

use super::memory::{Format, Life};
use crate::reference::{Numbering, Site};

/// The lanes that hold one value. An absent value has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Register {
    pub start: u32,
    pub format: Format,
}

impl Register {
    #[inline]
    pub fn lanes(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.format.lanes)
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.format.width.into()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Action<'module> {
    Binary(BinaryOp),
    FNeg,
    Cast(CastOp),
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    Select,
    Freeze,
    ExtractElement,
    InsertElement,
    ShuffleVector(&'module [Option<u16>]),
    /// The field starts at this lane of the aggregate.
    ExtractValue {
        first_lane: usize,
    },
    InsertValue {
        first_lane: usize,
    },
    Alloca {
        size: u64,
        align: u32,
        life: Life,
    },
    GetElementPtr {
        terms: Span,
    },
    Load {
        align: u32,
        ordering: Option<Ordering>,
        promises: Option<&'module Promises>,
    },
    Store {
        align: u32,
        ordering: Option<Ordering>,
    },
    AtomicRmw(RmwOp),
    CmpXchg,
    Fence(Ordering),
    Intrinsic(Intrinsic),
    Call {
        signature: &'module Signature,
        args: Span,
    },
    Trap,
    Return,
    /// A terminator's edges follow each other, in the order of its targets.
    Jump {
        edge: u32,
    },
    Branch {
        first_edge: u32,
    },
    Switch {
        default_edge: u32,
        cases: Span,
    },
    Unreachable,
}

/// A stretch of one of the program's lists.
#[derive(Clone, Copy, Debug)]
pub struct Span(u32, u32);

impl Span {
    pub fn new(range: Range<usize>) -> Self {
        Self(range.start as u32, range.end as u32)
    }

    #[inline]
    pub fn of<T>(self, list: &[T]) -> &[T] {
        &list[self.0 as usize..self.1 as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Step<'module> {
    pub action: Action<'module>,
    pub flags: Flags,
    pub value: Option<Value>,
    pub result: Register,
    /// The first three operands, in the order of the text.
    pub operands: [Register; 3],
}

/// One index of a `getelementptr`.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    Field { offset: u64 },
    Element { index: Register, stride: u64 },
}

/// The start of a block.
#[derive(Clone, Copy, Debug)]
pub struct Landing {
    pub block: BlockId,
    pub step: u32,
    pub point: u32,
    /// What the block takes from the step budget.
    pub cost: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub landing: Landing,
    pub point: u32,
    pub copies: Span,
}

/// One lane of a phi, on one edge.
#[derive(Clone, Copy, Debug)]
pub struct PhiCopy {
    pub to: u32,
    pub from: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Defined,
    Library(Action<'static>),
    Declared,
}

/// A function. One without a body has no values and no blocks.
#[derive(Debug)]
pub struct Routine {
    pub callee: Callee,
    pub registers: PrimaryMap<Value, Register>,
    /// The lanes of the values that are not constants.
    pub variables: Range<usize>,
    pub frame_size: u64,
    pub landings: Vec<Landing>,
}

pub struct PreparedModule<'module> {
    pub module: &'module Module,
    pub target: Target,
    pub has_promised_effects: bool,
    pub numbering: Arc<Numbering>,
    pub routines: PrimaryMap<FuncId, Routine>,
    pub steps: Vec<Step<'module>>,
    pub edges: Vec<Edge>,
    pub copies: Vec<PhiCopy>,
    /// For each switch, its values in order, each with its edge.
    pub cases: Vec<(u128, u32)>,
    pub terms: Vec<Term>,
    pub args: Vec<Register>,
}

impl PreparedModule<'_> {
    pub fn site(&self, function: FuncId, step: usize) -> Site {
        let landings = &self.routines[function].landings;
        let landing = landings[landings.partition_point(|at| at.step as usize <= step) - 1];
        Site { function, block: landing.block, index: step - landing.step as usize }
    }
}
