//! The body of a function: its values and its blocks.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use crate::{
    Aggregate, Constant, Flags, FuncId, Inst, Lane, Op, Phi, Scalar, Symbol, Terminator, Type,
};

/// A parameter, a result or a constant of one [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%v");

/// A block of one [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "%b");

/// An instruction. `index` counts a block's instructions after the phis, then its terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub function: FuncId,
    pub block: BlockId,
    pub index: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ValueData {
    /// A parameter or a result. One without a name prints as its id.
    Variable { ty: Type, name: Option<Box<str>> },
    /// Equal constants need not share an id.
    Constant(Constant),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// A block without a name prints as its id.
    pub name: Option<Box<str>>,
    pub phis: Vec<Phi>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
}

impl Block {
    /// The number of instructions, with the phis and the terminator.
    pub fn instruction_count(&self) -> usize {
        self.phis.len() + self.insts.len() + 1
    }

    /// Visits every operand of the phis, the instructions and the terminator.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        self.phis.iter().flat_map(|phi| &phi.incoming).for_each(|(_, value)| visit(*value));
        self.insts.iter().for_each(|inst| inst.op.for_each_operand(&mut visit));
        self.terminator.operand().into_iter().for_each(visit);
    }

    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        self.phis.iter_mut().flat_map(|phi| &mut phi.incoming).for_each(|(_, value)| visit(value));
        self.insts.iter_mut().for_each(|inst| inst.op.for_each_operand_mut(&mut visit));
        self.terminator.operand_mut().into_iter().for_each(visit);
    }

    /// Changes each block that the phis and the terminator name.
    pub fn relabel(&mut self, new_label: impl Fn(BlockId) -> BlockId) {
        let sources = self.phis.iter_mut().flat_map(|phi| &mut phi.incoming).map(|(from, _)| from);
        sources.chain(self.terminator.targets_mut()).for_each(|label| *label = new_label(*label));
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    pub params: Vec<Value>,
    /// May hold values that nothing defines or uses any more.
    pub values: PrimaryMap<Value, ValueData>,
    /// In the order of the text, so the entry comes first.
    pub blocks: PrimaryMap<BlockId, Block>,
}

impl Body {
    pub fn entry(&self) -> BlockId {
        BlockId::new(0)
    }

    pub fn ty(&self, value: Value) -> Type {
        match &self.values[value] {
            ValueData::Variable { ty, .. } => *ty,
            ValueData::Constant(constant) => constant.ty,
        }
    }

    pub fn as_constant(&self, value: Value) -> Option<&Constant> {
        match &self.values[value] {
            ValueData::Variable { .. } => None,
            ValueData::Constant(constant) => Some(constant),
        }
    }

    /// The function that a direct call's callee names.
    pub fn as_function(&self, value: Value) -> Option<FuncId> {
        match self.as_constant(value)?.lanes.as_slice() {
            [Lane::Address { symbol: Symbol::Function(function), offset: 0 }] => Some(*function),
            _ => None,
        }
    }

    /// What a `getelementptr` through `ty` points to, if its indices fit that type.
    pub fn indexed_type(&self, ty: Type, indices: &[Value]) -> Option<Type> {
        indices.iter().skip(1).try_fold(ty, |reached, index| match reached.aggregate() {
            Some(Aggregate::Array(element, _)) => Some(*element),
            Some(Aggregate::Struct { .. }) => {
                let index = self.as_constant(*index).filter(|it| it.ty.element() == Scalar::I32);
                let Lane::Bits(field) = index?.uniform()? else { return None };
                reached.field(field as u32)
            }
            None => reached.is_vector().then(|| reached.element().into()),
        })
    }

    /// A new value, for a parameter, phi or instruction to define.
    pub fn variable(&mut self, ty: Type) -> Value {
        self.values.push(ValueData::Variable { ty, name: None })
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        self.values.push(ValueData::Constant(constant))
    }

    /// Appends an instruction that gives a value of type `ty`.
    pub fn append(&mut self, block: BlockId, ty: Type, op: Op, flags: Flags) -> Value {
        let result = self.variable(ty);
        self.blocks[block].insts.push(Inst { result: Some(result), op, flags });
        result
    }

    /// Appends an instruction that gives no value.
    pub fn append_void(&mut self, block: BlockId, op: Op, flags: Flags) {
        self.blocks[block].insts.push(Inst { result: None, op, flags });
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    /// The number of instructions, with the phis and the terminators.
    pub fn instruction_count(&self) -> usize {
        self.blocks.values().map(Block::instruction_count).sum()
    }
}
