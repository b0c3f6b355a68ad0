//! The high-level IR: three-address code on PNaCl's types, which the target can select directly.
//!
//! It is SSA but for phi temporaries and the old value of a retry loop. An optimisation that folds
//! an instruction into its one user deletes the instruction and changes the [`Kind`] of its result.

mod op;
mod print;

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};
pub use op::*;
pub use phidiff_ir::{BlockId, Terminator, Value};

use crate::symbols::SymbolId;
use crate::ty::Ty;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Variable,
    /// Stands for a phi on its incoming edges, so it has a definition in each predecessor.
    PhiTemporary,
    /// A scalar's bit pattern, zero above its width.
    Bits(u64),
    Vector([u8; 16]),
    /// Lowered as zero.
    Undef,
    /// A symbol's address plus an offset.
    Symbol(SymbolId, i32),
    /// An address in the frame's area of merged allocas.
    Frame(u32),
    /// A load that its user performs.
    Memory(Address),
    /// A compare that its branch or select performs.
    Compare(Compare),
    /// Whether the `cmpxchg` just before the branch succeeded, as the zero flag says.
    Exchanged,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueData {
    pub ty: Ty,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub result: Option<Value>,
    pub op: Op,
}

impl Inst {
    pub const DELETED: Self = Self { result: None, op: Op::Nop };

    pub fn results(&self) -> impl Iterator<Item = Value> + use<> {
        let second = if let Op::CmpXchg { success, .. } = self.op { Some(success) } else { None };
        self.result.into_iter().chain(second)
    }
}

pub struct Block {
    /// The block of the source that this is.
    pub origin: BlockId,
    pub insts: Range<usize>,
    pub terminator: Terminator,
    pub loop_depth: u32,
}

/// What one phi takes from one predecessor.
#[derive(Clone, Copy, Debug)]
pub struct PhiInput {
    pub from: BlockId,
    pub to: BlockId,
    pub phi: Value,
    pub value: Value,
}

#[derive(Default)]
pub struct Function {
    pub params: Vec<Value>,
    pub values: PrimaryMap<Value, ValueData>,
    /// The reachable blocks, in reverse postorder.
    pub blocks: PrimaryMap<BlockId, Block>,
    pub insts: Vec<Inst>,
    /// The arguments of all calls.
    pub args: Vec<Value>,
    /// Sorted by `from`, then by `to`.
    pub phi_inputs: Vec<PhiInput>,
    /// The size of the area that [`Kind::Frame`] points into, which is aligned to 16.
    pub frame_bytes: u32,
}

/// How many operands name each value.
pub struct UseCounts(Vec<u32>);

impl UseCounts {
    pub fn of(&self, value: Value) -> u32 {
        self.0[value.index()]
    }
}

impl Function {
    pub fn ty(&self, value: Value) -> Ty {
        self.values[value].ty
    }

    pub fn kind(&self, value: Value) -> Kind {
        self.values[value].kind
    }

    pub fn add_value(&mut self, ty: Ty, kind: Kind) -> Value {
        self.values.push(ValueData { ty, kind })
    }

    /// The bit pattern of a scalar that is a plain number.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.kind(value) {
            Kind::Bits(bits) => Some(bits),
            Kind::Undef => Some(0),
            _ => None,
        }
    }

    /// Whether the two are one variable, or equal constants.
    pub fn is_same(&self, a: Value, b: Value) -> bool {
        let is_constant = matches!(self.kind(a), Kind::Bits(_) | Kind::Symbol(..) | Kind::Frame(_));
        a == b || (is_constant && self.values[a] == self.values[b])
    }

    /// Sets `size` bytes of the frame aside, and returns their offset.
    pub fn reserve_frame(&mut self, size: u32, align: u32) -> u32 {
        let offset = self.frame_bytes.next_multiple_of(align);
        self.frame_bytes = offset + size;
        offset
    }

    pub fn block_insts(&self, block: BlockId) -> &[Inst] {
        &self.insts[self.blocks[block].insts.clone()]
    }

    /// The index of the instruction that defines each value, or of one of them.
    pub fn definitions(&self) -> Vec<Option<u32>> {
        let mut definitions = vec![None; self.values.len()];
        for (index, inst) in self.insts.iter().enumerate() {
            inst.results().for_each(|result| definitions[result.index()] = Some(index as u32));
        }
        definitions
    }

    /// Counts the operands of instructions, terminators and phis, before anything is folded.
    pub fn use_counts(&self) -> UseCounts {
        let mut counts = vec![0; self.values.len()];
        let mut count = |value: Value| counts[value.index()] += 1;
        self.insts.iter().for_each(|inst| inst.op.for_each_operand(&self.args, &mut count));
        self.blocks.values().filter_map(|block| block.terminator.operand()).for_each(&mut count);
        self.phi_inputs.iter().for_each(|input| count(input.value));
        UseCounts(counts)
    }
}
