//! Instructions, phis and terminators.

use smallvec::{SmallVec, smallvec};

use crate::{
    BinaryOp, BlockId, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Ordering, Promises,
    RmwOp, Signature, Type, Value,
};

/// An instruction that is neither a phi nor a terminator.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    /// Present whenever the operation gives a value, used or not. Its type completes the operation.
    pub result: Option<Value>,
    pub op: Op,
    pub flags: Flags,
}

/// A power of two, in bytes. `None` stands for the target's alignment of the type, and for the
/// size of the access in `atomicrmw` and `cmpxchg`.
pub type Align = Option<u32>;

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Binary {
        op: BinaryOp,
        lhs: Value,
        rhs: Value,
    },
    FNeg(Value),
    Cast {
        op: CastOp,
        value: Value,
    },
    ICmp {
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    },
    FCmp {
        predicate: FloatPredicate,
        lhs: Value,
        rhs: Value,
    },
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    Freeze(Value),
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    /// A mask lane that is `None` gives poison.
    ShuffleVector {
        lhs: Value,
        rhs: Value,
        mask: Box<[Option<u16>]>,
    },
    ExtractValue {
        aggregate: Value,
        field: u32,
    },
    InsertValue {
        aggregate: Value,
        value: Value,
        field: u32,
    },
    Alloca {
        ty: Type,
        count: Option<Value>,
        align: Align,
    },
    GetElementPtr {
        ty: Type,
        base: Value,
        indices: SmallVec<[Value; 4]>,
    },
    /// Atomic if it has an ordering. `promises` is the `!range`, `!nonnull` and like metadata.
    Load {
        ptr: Value,
        align: Align,
        ordering: Option<Ordering>,
        promises: Option<Box<Promises>>,
    },
    Store {
        value: Value,
        ptr: Value,
        align: Align,
        ordering: Option<Ordering>,
    },
    AtomicRmw {
        op: RmwOp,
        ptr: Value,
        value: Value,
        ordering: Ordering,
    },
    CmpXchg {
        ptr: Value,
        expected: Value,
        new: Value,
        success: Ordering,
        failure: Ordering,
    },
    Fence(Ordering),
    /// A direct call is one whose callee is a constant. `signature` is what the call site states.
    Call {
        callee: Value,
        args: SmallVec<[Value; 4]>,
        signature: Box<Signature>,
    },
    Intrinsic {
        intrinsic: Intrinsic,
        args: SmallVec<[Value; 4]>,
    },
}

/// Calls `$visit` on each operand, shared or mutable as `$op` is.
macro_rules! visit_operands {
    ($op:expr, $visit:ident) => {
        match $op {
            Op::Fence(_) => {}
            Op::FNeg(a)
            | Op::Freeze(a)
            | Op::Cast { value: a, .. }
            | Op::ExtractValue { aggregate: a, .. }
            | Op::Load { ptr: a, .. } => $visit(a),
            Op::Binary { lhs: a, rhs: b, .. }
            | Op::ICmp { lhs: a, rhs: b, .. }
            | Op::FCmp { lhs: a, rhs: b, .. }
            | Op::ExtractElement { vector: a, index: b }
            | Op::ShuffleVector { lhs: a, rhs: b, .. }
            | Op::InsertValue { aggregate: a, value: b, .. }
            | Op::Store { value: a, ptr: b, .. }
            | Op::AtomicRmw { ptr: a, value: b, .. } => [a, b].into_iter().for_each($visit),
            Op::Select { condition: a, if_true: b, if_false: c }
            | Op::InsertElement { vector: a, element: b, index: c }
            | Op::CmpXchg { ptr: a, expected: b, new: c, .. } => {
                [a, b, c].into_iter().for_each($visit)
            }
            Op::Alloca { count, .. } => count.into_iter().for_each($visit),
            Op::GetElementPtr { base: a, indices: rest, .. }
            | Op::Call { callee: a, args: rest, .. } => {
                std::iter::once(a).chain(rest).for_each($visit)
            }
            Op::Intrinsic { args, .. } => args.into_iter().for_each($visit),
        }
    };
}

impl Op {
    /// Visits the operands in the order that the text has them.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |operand: &Value| visit(*operand);
        visit_operands!(self, visit)
    }

    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        visit_operands!(self, visit)
    }

    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        let mut operands = SmallVec::new();
        self.for_each_operand(|operand| operands.push(operand));
        operands
    }

    /// The instruction's keyword, or the intrinsic's name.
    pub fn mnemonic(&self) -> &'static str {
        match self {
            Self::Binary { op, .. } => op.into(),
            Self::FNeg(_) => "fneg",
            Self::Cast { op, .. } => op.into(),
            Self::ICmp { .. } => "icmp",
            Self::FCmp { .. } => "fcmp",
            Self::Select { .. } => "select",
            Self::Freeze(_) => "freeze",
            Self::ExtractElement { .. } => "extractelement",
            Self::InsertElement { .. } => "insertelement",
            Self::ShuffleVector { .. } => "shufflevector",
            Self::ExtractValue { .. } => "extractvalue",
            Self::InsertValue { .. } => "insertvalue",
            Self::Alloca { .. } => "alloca",
            Self::GetElementPtr { .. } => "getelementptr",
            Self::Load { .. } => "load",
            Self::Store { .. } => "store",
            Self::AtomicRmw { .. } => "atomicrmw",
            Self::CmpXchg { .. } => "cmpxchg",
            Self::Fence(_) => "fence",
            Self::Call { .. } => "call",
            Self::Intrinsic { intrinsic, .. } => intrinsic.into(),
        }
    }
}

impl Inst {
    /// Whether the instruction must run even if its result is unused.
    pub fn has_effect(&self) -> bool {
        match &self.op {
            Op::Store { .. }
            | Op::AtomicRmw { .. }
            | Op::CmpXchg { .. }
            | Op::Fence(_)
            | Op::Call { .. } => true,
            Op::Load { ordering, .. } => ordering.is_some() || self.flags.contains(Flags::VOLATILE),
            Op::Intrinsic { intrinsic, .. } => intrinsic.shape().has_effect(),
            Op::Binary { .. }
            | Op::FNeg(_)
            | Op::Cast { .. }
            | Op::ICmp { .. }
            | Op::FCmp { .. }
            | Op::Select { .. }
            | Op::Freeze(_)
            | Op::ExtractElement { .. }
            | Op::InsertElement { .. }
            | Op::ShuffleVector { .. }
            | Op::ExtractValue { .. }
            | Op::InsertValue { .. }
            | Op::Alloca { .. }
            | Op::GetElementPtr { .. } => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Phi {
    pub result: Value,
    /// One entry for each predecessor, however many edges it has to this block. The text repeats
    /// the entry for each edge, as LLVM wants.
    pub incoming: Vec<(BlockId, Value)>,
}

impl Phi {
    pub fn value_from(&self, predecessor: BlockId) -> Option<Value> {
        self.incoming.iter().find(|(block, _)| *block == predecessor).map(|(_, value)| *value)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Terminator {
    Return(Option<Value>),
    Jump(BlockId),
    Branch {
        condition: Value,
        if_true: BlockId,
        if_false: BlockId,
    },
    /// Each case is a distinct bit pattern of the value's type.
    Switch {
        value: Value,
        default: BlockId,
        cases: Vec<(u128, BlockId)>,
    },
    #[default]
    Unreachable,
}

impl Terminator {
    pub fn operand(&self) -> Option<Value> {
        match self {
            Self::Return(value) => *value,
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(*value),
            Self::Jump(_) | Self::Unreachable => None,
        }
    }

    pub fn operand_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Return(value) => value.as_mut(),
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(value),
            Self::Jump(_) | Self::Unreachable => None,
        }
    }

    /// The target of each edge, with repeats: true before false, the default before the cases.
    pub fn targets(&self) -> SmallVec<[BlockId; 4]> {
        match self {
            Self::Return(_) | Self::Unreachable => SmallVec::new(),
            Self::Jump(target) => smallvec![*target],
            Self::Branch { if_true, if_false, .. } => smallvec![*if_true, *if_false],
            Self::Switch { default, cases, .. } => {
                std::iter::once(*default).chain(cases.iter().map(|(_, target)| *target)).collect()
            }
        }
    }

    /// The edges in the order of [`targets`](Self::targets).
    pub fn targets_mut(&mut self) -> SmallVec<[&mut BlockId; 4]> {
        match self {
            Self::Return(_) | Self::Unreachable => SmallVec::new(),
            Self::Jump(target) => smallvec![target],
            Self::Branch { if_true, if_false, .. } => smallvec![if_true, if_false],
            Self::Switch { default, cases, .. } => {
                std::iter::once(default).chain(cases.iter_mut().map(|(_, target)| target)).collect()
            }
        }
    }

    pub fn mnemonic(&self) -> &'static str {
        match self {
            Self::Return(_) => "ret",
            Self::Jump(_) | Self::Branch { .. } => "br",
            Self::Switch { .. } => "switch",
            Self::Unreachable => "unreachable",
        }
    }
}
