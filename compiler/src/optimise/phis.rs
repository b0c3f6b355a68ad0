//! Phi lowering without edge splitting.

use cranelift_entity::EntityRef;

use crate::hir::{Function, Inst, Kind, Op, Terminator, Value};
use crate::{Fault, FaultSet};

/// Gives each phi a temporary, which every predecessor writes and the phi's block reads on entry.
///
/// The function is no longer in SSA form afterwards.
pub fn lower_phis(function: &mut Function, faults: FaultSet) {
    if function.phi_inputs.is_empty() {
        return;
    }
    let inputs = std::mem::take(&mut function.phi_inputs);
    let mut temporaries = vec![None; function.values.len()];
    let (mut reads, mut writes) = (Vec::new(), Vec::with_capacity(inputs.len()));
    for input in inputs {
        let temporary = *temporaries[input.phi.index()].get_or_insert_with(|| {
            let temporary = function.add_value(function.ty(input.phi), Kind::PhiTemporary);
            reads.push((input.to, copy(input.phi, temporary)));
            temporary
        });
        writes.push((input.from, copy(temporary, input.value)));
    }
    reads.sort_by_key(|(block, _)| *block);

    let mut insts = Vec::with_capacity(function.insts.len() + reads.len() + writes.len());
    let (mut reads, mut writes) = (reads.into_iter().peekable(), writes.into_iter().peekable());
    for (id, block) in &mut function.blocks {
        let start = insts.len();
        while let Some((_, read)) = reads.next_if(|(block, _)| *block == id) {
            insts.push(read);
        }
        insts.extend_from_slice(&function.insts[block.insts.clone()]);
        let first_write = insts.len();
        while let Some((_, write)) = writes.next_if(|(block, _)| *block == id) {
            insts.push(write);
        }
        if first_write > start {
            keep_compare_by_branch(&mut insts[first_write - 1..], &block.terminator, faults);
        }
        block.insts = start..insts.len();
    }
    function.insts = insts;
}

fn copy(to: Value, from: Value) -> Inst {
    Inst { result: Some(to), op: Op::Copy(from) }
}

/// `tail` is a block's last instruction, then its copies. If the first is the branch's compare, the
/// copies go above it, unless they copy its result.
fn keep_compare_by_branch(tail: &mut [Inst], terminator: &Terminator, faults: FaultSet) {
    let (&Terminator::Branch { condition, .. }, Op::Compare(_)) = (terminator, tail[0].op) else {
        return;
    };
    let copies_result = tail.iter().any(|inst| inst.op == Op::Copy(condition))
        && !faults.contains(Fault::PhiCopyAboveCompare);
    if tail[0].result == Some(condition) && !copies_result {
        tail.rotate_left(1);
    }
}
