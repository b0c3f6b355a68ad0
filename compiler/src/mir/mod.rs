//! The machine IR: x86 instructions on variables.
//!
//! A variable has one home for its whole life, a register or a stack slot. Where an instruction
//! needs a register, selection copies the value to a short-lived *temporary*, which is sure to get
//! one. The allocator makes most of those copies vanish.
//!
//! A block may hold labels and jumps of its own, and may jump to other blocks from its middle.

mod inst;
mod print;
mod register;

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
pub use inst::*;
pub use phidiff_ir::BlockId;
pub use register::*;
use smallvec::SmallVec;
use strum::VariantArray;

use crate::symbols::SymbolId;

/// The first [`Register::COUNT`] variables are the registers themselves.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);
entity_impl!(Var, "%r");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AddressId(u32);
entity_impl!(AddressId, "address");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);
entity_impl!(Label, "%l");

impl From<Register> for Var {
    fn from(register: Register) -> Self {
        Self(register as u32)
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Var(register.into())
    }
}

/// Where a variable may live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Fixed,
    /// A register, for a few instructions of one block.
    Temporary,
    /// A register or a slot.
    Value,
    /// A value whose slot is this far into the caller's arguments.
    Argument(u32),
    Slot,
}

#[derive(Clone, Copy, Debug)]
pub struct VarData {
    pub class: Class,
    pub need: Need,
    /// Set by allocation. A variable without one lives in its slot.
    pub register: Option<Register>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    None,
    Var(Var),
    /// The frame's area of merged allocas.
    Allocas,
}

/// `symbol + base + (index << shift) + offset`. Its variables are sure to be in registers.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub symbol: Option<SymbolId>,
    pub base: Base,
    pub index: Option<Var>,
    pub shift: u8,
    pub offset: i32,
}

impl Address {
    pub fn at(base: Base, offset: i32) -> Self {
        Self { symbol: None, base, index: None, shift: 0, offset }
    }

    pub fn of(symbol: SymbolId, offset: i32) -> Self {
        Self { symbol: Some(symbol), ..Self::at(Base::None, offset) }
    }
}

pub struct Block {
    pub insts: Range<usize>,
    /// The targets that selection gave it, each once. Later passes change only the jumps.
    pub successors: SmallVec<[BlockId; 4]>,
    pub loop_depth: u32,
    /// For a block made by splitting an edge, the two ends of that edge.
    pub edge: Option<(BlockId, BlockId)>,
}

#[derive(Clone, Copy, Debug)]
pub struct PhiInput {
    pub from: BlockId,
    pub to: BlockId,
    pub phi: Var,
    pub value: Operand,
}

pub struct JumpTable {
    /// Where in the constant pool its entries go.
    pub offset: u32,
    pub targets: Vec<BlockId>,
}

/// What selection learned that the frame must provide for.
#[derive(Clone, Copy, Default)]
pub struct FrameNeeds {
    /// The room for the arguments of calls, if there are any calls.
    pub outgoing_bytes: Option<u32>,
    pub alloca_bytes: u32,
    /// The greatest alignment among the allocas that move `esp`, if there are any.
    pub dynamic_align: Option<u32>,
}

#[derive(Default)]
pub struct Function {
    pub vars: PrimaryMap<Var, VarData>,
    pub addresses: PrimaryMap<AddressId, Address>,
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The blocks to emit, in order.
    pub layout: Vec<BlockId>,
    pub insts: Vec<Inst>,
    /// Sorted by `from`, then by `to`.
    pub phi_inputs: Vec<PhiInput>,
    pub tables: Vec<JumpTable>,
    pub label_count: usize,
    pub frame: FrameNeeds,
}

impl Function {
    /// An empty function with room for about this many instructions.
    pub fn with_capacity(insts: usize) -> Self {
        let mut function = Self { insts: Vec::with_capacity(insts), ..Self::default() };
        function.vars.reserve(Register::COUNT + insts);
        function.addresses.reserve(insts / 4);
        for &register in Register::VARIANTS {
            let class = if Register::XMM.contains(register) { Class::Vector } else { Class::Word };
            function.vars.push(VarData { class, need: Need::Fixed, register: Some(register) });
        }
        function
    }

    pub fn add_var(&mut self, class: Class, need: Need) -> Var {
        self.vars.push(VarData { class, need, register: None })
    }

    pub fn add_label(&mut self) -> Operand {
        self.label_count += 1;
        Operand::Label(Label::new(self.label_count - 1))
    }

    pub fn block_insts(&self, block: BlockId) -> &[Inst] {
        &self.insts[self.blocks[block].insts.clone()]
    }

    /// The registers that variables may take. `ebp` holds the frame when `esp` moves.
    pub fn allocatable(&self) -> RegisterSet {
        let all = RegisterSet::all() - Register::Esp;
        if self.frame.dynamic_align.is_some() { all - Register::Ebp } else { all }
    }

    /// Visits each label by which `block` names a block: in jumps and in jump tables.
    pub fn for_each_target_mut(&mut self, block: BlockId, mut visit: impl FnMut(&mut BlockId)) {
        for inst in &mut self.insts[self.blocks[block].insts.clone()] {
            if let Operand::Block(target) = &mut inst.operands[0] {
                visit(target);
            } else if let Op::JumpTable(table) = inst.op {
                self.tables[table as usize].targets.iter_mut().for_each(&mut visit);
            }
        }
    }

    /// The blocks that one instruction may jump to.
    pub fn targets<'a>(&'a self, inst: &'a Inst) -> &'a [BlockId] {
        match (inst.op, &inst.operands[0]) {
            (Op::JumpTable(table), _) => &self.tables[table as usize].targets,
            (_, Operand::Block(target)) => std::slice::from_ref(target),
            _ => &[],
        }
    }

    /// Whether an instruction comes to no code, now that its variables have their homes.
    #[inline]
    pub fn is_idle(&self, inst: &Inst) -> bool {
        let register = |var| self.vars[var].register;
        match (inst.op, inst.operands) {
            (Op::Nop | Op::Phi | Op::Keep, _) => true,
            (Op::Argument, [Operand::Var(var), ..]) => register(var).is_none(),
            (Op::Copy(_), [Operand::Var(to), Operand::Var(from), _]) => {
                register(to).is_some() && register(to) == register(from)
            }
            _ => false,
        }
    }
}
