//! One walk over a function, to learn how each variable is used.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use crate::mir::{BlockId, Function, Inst, Need, Op, Operand, Register, Var};

/// A use inside a loop counts this many times as much as one just outside it.
const LOOP_WEIGHT: f32 = 6.0;
const DEEPEST_WEIGHED_LOOP: u32 = 6;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The latest block that writes it.
    block: PackedOption<BlockId>,
    /// Whether it is named in more than one block, or is live on an edge.
    pub crosses_blocks: bool,
    pub definitions: u8,
    /// Its reads and writes, weighted by loop depth.
    pub weight: f32,
    /// A variable that it is a copy of, and one that is a copy of it.
    pub source: PackedOption<Var>,
    pub destination: PackedOption<Var>,
}

pub struct UsageTable {
    usage: Vec<Usage>,
    /// The values that a block reads before writing them.
    pub exposed: Vec<(BlockId, Var)>,
    /// The values that a block writes.
    pub written: Vec<(BlockId, Var)>,
}

impl std::ops::Index<Var> for UsageTable {
    type Output = Usage;

    fn index(&self, var: Var) -> &Usage {
        &self.usage[var.index()]
    }
}

impl UsageTable {
    pub fn new(function: &Function) -> Self {
        let list = || Vec::with_capacity(function.vars.len() / 2);
        let usage = vec![Usage::default(); function.vars.len()];
        let mut usages = Self { usage, exposed: list(), written: list() };
        let mut inputs = function.phi_inputs.iter().peekable();
        for (block, data) in &function.blocks {
            let weight = LOOP_WEIGHT.powi(data.loop_depth.min(DEEPEST_WEIGHED_LOOP) as i32);
            for inst in function.block_insts(block) {
                usages.inst(function, inst, block, weight);
            }
            while let Some(input) = inputs.next_if(|input| input.from == block) {
                usages.usage[input.phi.index()].crosses_blocks = true;
                usages.usage[input.phi.index()].weight += weight;
                if let Operand::Var(value) = input.value {
                    usages.read(function, value, block, weight);
                    usages.usage[value.index()].crosses_blocks = true;
                    usages.link(input.phi, value);
                }
            }
        }
        usages
    }

    /// The one block that names the variable, if the table has it and there is only one.
    pub fn only_block(&self, var: Var) -> Option<BlockId> {
        self.usage.get(var.index()).filter(|usage| !usage.crosses_blocks)?.block.expand()
    }

    #[inline]
    fn inst(&mut self, function: &Function, inst: &Inst, block: BlockId, weight: f32) {
        inst.for_each_read(function, |var| self.read(function, var, block, weight));
        let Some(var) = inst.written() else { return };
        let usage = &mut self.usage[var.index()];
        usage.definitions = usage.definitions.saturating_add(1);
        // These two cost nothing in a slot.
        if !matches!(inst.op, Op::Argument | Op::Phi) {
            usage.weight += weight;
        }
        if usage.block != block.into() && is_value(function, var) {
            usage.crosses_blocks |= usage.block.is_some();
            usage.block = block.into();
            self.written.push((block, var));
        }
        if let (Op::Copy(_), Operand::Var(source)) = (inst.op, inst.operands[1]) {
            self.link(var, source);
        }
    }

    #[inline]
    fn read(&mut self, function: &Function, var: Var, block: BlockId, weight: f32) {
        if is_value(function, var) {
            let usage = &mut self.usage[var.index()];
            usage.weight += weight;
            if usage.block != block.into() {
                usage.crosses_blocks = true;
                self.exposed.push((block, var));
            }
        }
    }

    fn link(&mut self, destination: Var, source: Var) {
        if source != Register::Esp.into() {
            let known = &mut self.usage[destination.index()].source;
            *known = known.expand().unwrap_or(source).into();
            self.usage[source.index()].destination = destination.into();
        }
    }
}

fn is_value(function: &Function, var: Var) -> bool {
    !matches!(function.vars[var].need, Need::Fixed | Need::Temporary)
}
