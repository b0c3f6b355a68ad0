//! The passes that arrange blocks and tidy the jumps between them.

use cranelift_entity::EntityRef;

use crate::mir::{BlockId, Function, Op, Operand, negate};
use crate::{Fault, FaultSet};

/// Removes the blocks that only jump on, and sends their predecessors straight there.
pub fn contract_empty_blocks(function: &mut Function) {
    let mut forwards: Vec<BlockId> = function.blocks.keys().collect();
    for &block in &function.layout[1..] {
        let first = function.block_insts(block).iter().find(|inst| !function.is_idle(inst));
        if let Some((Op::Jump, Operand::Block(target))) =
            first.map(|inst| (inst.op, inst.operands[0]))
        {
            // The last block of an empty loop comes to itself here, and so stays.
            forwards[block.index()] = destination(&mut forwards, target);
        }
    }
    function.layout.retain(|block| forwards[block.index()] == *block);
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        function.for_each_target_mut(block, |target| *target = destination(&mut forwards, *target));
    }
}

/// Follows `forwards` to its end, and shortens the path for the next time.
fn destination(forwards: &mut [BlockId], mut block: BlockId) -> BlockId {
    while forwards[block.index()] != block {
        forwards[block.index()] = forwards[forwards[block.index()].index()];
        block = forwards[block.index()];
    }
    block
}

/// Puts each split edge after its source, and last the one that can fall into its target.
pub fn order_blocks(function: &mut Function) {
    let blocks = &function.blocks;
    function.layout.sort_by_key(|&block| match blocks[block].edge {
        None => (block, 0),
        Some((from, to)) => (from, if to.index() == from.index() + 1 { 2 } else { 1 }),
    });
}

/// Removes each block's closing jump where it can fall through instead.
pub fn optimise_branches(function: &mut Function, faults: FaultSet) {
    for pair in function.layout.windows(2) {
        let next = Operand::Block(pair[1]);
        let insts = &mut function.insts[function.blocks[pair[0]].insts.clone()];
        if let [.., branch, jump] = insts
            && let (Op::JumpIf(condition), Op::Jump) = (branch.op, jump.op)
            && branch.operands[0] == next
        {
            branch.op = Op::JumpIf(negate(condition));
            std::mem::swap(&mut branch.operands[0], &mut jump.operands[0]);
        }
        let reach = if faults.contains(Fault::InnerJumpDeleted) { insts.len() } else { 1 };
        for inst in insts.iter_mut().rev().take(reach) {
            if inst.op == Op::Jump && inst.operands[0] == next {
                inst.delete();
            }
        }
    }
}
