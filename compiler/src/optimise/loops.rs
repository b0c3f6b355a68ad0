//! Loop depths, which weigh a value's uses when registers run short.

use cranelift_entity::EntityRef;

use crate::hir::Function;

/// Takes a loop to be the blocks from a header to the last one that jumps back to it. That is an
/// estimate, but it takes one pass, and irreducible loops count too.
pub fn find_loop_depths(function: &mut Function) {
    let mut last_latch = vec![None; function.blocks.len()];
    for (id, block) in &function.blocks {
        for header in block.terminator.targets().into_iter().filter(|target| *target <= id) {
            last_latch[header.index()] = Some(id);
        }
    }
    let mut loops_ending = vec![0; function.blocks.len()];
    let mut depth = 0;
    for (id, block) in &mut function.blocks {
        if let Some(latch) = last_latch[id.index()] {
            loops_ending[latch.index()] += 1;
            depth += 1;
        }
        block.loop_depth = depth;
        depth -= loops_ending[id.index()];
    }
}
