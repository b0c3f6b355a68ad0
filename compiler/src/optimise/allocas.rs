//! Merging of fixed allocas into the frame.

use cranelift_entity::EntityRef;

use crate::hir::{BlockId, Function, Inst, Kind, Op};

/// Keeps every offset in the frame far from overflow.
const MAX_MERGED_BYTES: u64 = 1 << 28;

/// Gives a constant address to each alloca of the entry block that has a constant size and needs
/// no more than the stack's own alignment.
pub fn merge_allocas(function: &mut Function) {
    for index in function.blocks[BlockId::new(0)].insts.clone() {
        let Inst { result: Some(result), op: Op::Alloca { size, align } } = function.insts[index]
        else {
            continue;
        };
        let fits = |size: &u64| u64::from(function.frame_bytes) + size < MAX_MERGED_BYTES;
        if let Some(size) = function.bits(size).filter(|size| align <= 16 && fits(size)) {
            // Even an empty object has an address of its own.
            let offset = function.reserve_frame((size as u32).max(1), align);
            function.values[result].kind = Kind::Frame(offset);
            function.insts[index] = Inst::DELETED;
        }
    }
}
