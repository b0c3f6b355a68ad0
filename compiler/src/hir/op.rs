//! The operations of the high-level IR.

use phidiff_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Value};

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address {
    pub base: Value,
    pub index: Option<Value>,
    pub shift: u8,
    pub offset: i32,
}

impl Address {
    pub fn at(base: Value, offset: i32) -> Self {
        Self { base, index: None, shift: 0, offset }
    }

    pub fn parts(self) -> impl Iterator<Item = Value> {
        std::iter::once(self.base).chain(self.index)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Predicate {
    Int(IntPredicate),
    /// Neither `false` nor `true`.
    Float(FloatPredicate),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compare {
    pub predicate: Predicate,
    pub lhs: Value,
    pub rhs: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum UnaryOp {
    Sqrt,
    Fabs,
    FNeg,
    Bswap,
    /// On `i32` only, like [`Self::Cttz`].
    Ctlz,
    Cttz,
}

/// What a load promises or needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Unaligned,
    /// Aligned to its size.
    Aligned,
    /// Stays where it is, even if its result is unused.
    Volatile,
    /// Volatile, and made by one machine instruction.
    Atomic,
}

/// The read-modify-write operations that x86 has as one instruction.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Exchange {
    Xadd,
    Xchg,
}

/// A run of [`Function::args`](super::Function::args).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Args {
    pub start: u32,
    pub end: u32,
}

impl Args {
    pub fn of(self, all: &[Value]) -> &[Value] {
        &all[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Nop,
    Copy(Value),
    Binary(BinaryOp, Value, Value),
    Unary(UnaryOp, Value),
    Cast(CastOp, Value),
    Compare(Compare),
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    /// Both lane operations treat a mask as its storage.
    ExtractLane {
        vector: Value,
        lane: u8,
    },
    InsertLane {
        vector: Value,
        element: Value,
        lane: u8,
    },
    Alloca {
        size: Value,
        align: u32,
    },
    StackSave,
    StackRestore(Value),
    Load {
        address: Address,
        access: Access,
    },
    Store {
        address: Address,
        value: Value,
        atomic: bool,
    },
    /// A load, an operation and a store in one, not atomic.
    Modify {
        op: BinaryOp,
        address: Address,
        value: Value,
    },
    Exchange {
        op: Exchange,
        address: Address,
        value: Value,
    },
    /// Gives the old value, and defines `success` too.
    CmpXchg {
        address: Address,
        expected: Value,
        new: Value,
        success: Value,
    },
    /// Loads the cell and opens a loop, whose body computes the new value from this result.
    RetryStart(Address),
    /// Stores `new` if the cell still holds `old`. If not, sets `old` to the cell and goes round
    /// again. The body reads `operand` from outside the loop.
    RetryEnd {
        address: Address,
        old: Value,
        new: Value,
        operand: Value,
    },
    Fence,
    Trap,
    Call {
        callee: Value,
        args: Args,
    },
}

impl Op {
    pub fn address_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Load { address, .. }
            | Self::Store { address, .. }
            | Self::Modify { address, .. }
            | Self::Exchange { address, .. }
            | Self::CmpXchg { address, .. }
            | Self::RetryStart(address)
            | Self::RetryEnd { address, .. } => Some(address),
            _ => None,
        }
    }

    #[inline]
    pub fn for_each_operand(mut self, all_args: &[Value], mut visit: impl FnMut(Value)) {
        if let Some(address) = self.address_mut() {
            address.parts().for_each(&mut visit);
        }
        match self {
            Self::Nop | Self::StackSave | Self::Fence | Self::Trap => {}
            Self::Load { .. } | Self::RetryStart(_) => {}
            Self::Copy(a)
            | Self::Unary(_, a)
            | Self::Cast(_, a)
            | Self::ExtractLane { vector: a, .. }
            | Self::Alloca { size: a, .. }
            | Self::StackRestore(a)
            | Self::Store { value: a, .. }
            | Self::Modify { value: a, .. }
            | Self::Exchange { value: a, .. } => visit(a),
            Self::Binary(_, a, b)
            | Self::Compare(Compare { lhs: a, rhs: b, .. })
            | Self::InsertLane { vector: a, element: b, .. }
            | Self::CmpXchg { expected: a, new: b, .. } => [a, b].into_iter().for_each(visit),
            Self::Select { condition: a, if_true: b, if_false: c }
            | Self::RetryEnd { old: a, new: b, operand: c, .. } => {
                [a, b, c].into_iter().for_each(visit)
            }
            Self::Call { callee, args } => {
                visit(callee);
                args.of(all_args).iter().copied().for_each(visit);
            }
        }
    }

    /// Whether the operation must run even if its result is unused. No read moves past one.
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Load { access, .. } => matches!(access, Access::Volatile | Access::Atomic),
            Self::Nop | Self::Copy(_) | Self::Binary(..) | Self::Unary(..) | Self::Cast(..) => {
                false
            }
            Self::Compare(_) | Self::Select { .. } | Self::Alloca { .. } | Self::StackSave => false,
            Self::ExtractLane { .. } | Self::InsertLane { .. } => false,
            _ => true,
        }
    }
}
