//! The order in which blocks are read, and later laid out.

use cranelift_entity::EntityRef;
use phidiff_ir::{BlockId, Body};

/// The reachable blocks in a reverse postorder that keeps to the text where it can, and each
/// block's position in it.
pub fn reverse_postorder(body: &Body) -> (Vec<BlockId>, Vec<Option<BlockId>>) {
    enum Visit {
        Enter(BlockId),
        Leave(BlockId),
    }
    let mut entered = vec![false; body.blocks.len()];
    let mut order = Vec::with_capacity(body.blocks.len());
    let mut steps = vec![Visit::Enter(body.entry())];
    while let Some(step) = steps.pop() {
        match step {
            Visit::Leave(block) => order.push(block),
            Visit::Enter(block) if std::mem::replace(&mut entered[block.index()], true) => {}
            Visit::Enter(block) => {
                steps.push(Visit::Leave(block));
                let mut targets = body.blocks[block].terminator.targets();
                // The target that is entered first is left first, and so is placed last.
                targets.sort_unstable();
                steps.extend(targets.into_iter().map(Visit::Enter));
            }
        }
    }
    order.reverse();
    let mut numbers = vec![None; body.blocks.len()];
    for (number, block) in order.iter().enumerate() {
        numbers[block.index()] = Some(BlockId::new(number));
    }
    (order, numbers)
}
