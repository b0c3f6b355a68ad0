//! The passes that join neighbouring instructions, each with the guard that makes it safe.
//!
//! They share one count of uses. None adds a use, so the count never falls short.

use cranelift_entity::EntityRef;
use phidiff_ir::{BinaryOp, CastOp, IntPredicate};

use crate::hir::{
    Access, Address, Compare, Function, Inst, Kind, Op, Predicate, Terminator, UseCounts, Value,
};
use crate::ty::Ty;
use crate::{Fault, FaultSet};

/// Calls `visit` with the indices of every `N` instructions that follow each other in a block.
fn for_each_window<const N: usize>(
    function: &mut Function,
    mut visit: impl FnMut(&mut Function, [usize; N]),
) {
    for block in function.blocks.keys() {
        let (mut window, mut filled) = ([0; N], 0);
        for index in function.blocks[block].insts.clone() {
            if !matches!(function.insts[index].op, Op::Nop) {
                window = std::array::from_fn(|at| window.get(at + 1).copied().unwrap_or(index));
                filled += 1;
                if filled >= N {
                    visit(function, window);
                }
            }
        }
    }
}

/// The result and address of a load that may move, and that has one use.
fn movable_load(inst: &Inst, uses: &UseCounts) -> Option<(Value, Address, Access)> {
    let (Op::Load { address, access }, Some(result)) = (inst.op, inst.result) else { return None };
    (!inst.op.has_effect() && uses.of(result) == 1).then_some((result, address, access))
}

/// Turns a load, an integer operation and a store to the same place into one instruction.
pub fn fuse_read_modify_write(function: &mut Function, uses: &UseCounts) {
    for_each_window(function, |function, [load, operation, store]| {
        if let Some(op) = modification(function, [load, operation, store], uses) {
            function.insts[store].op = op;
            function.insts[load] = Inst::DELETED;
            function.insts[operation] = Inst::DELETED;
        }
    });
}

fn modification(function: &Function, window: [usize; 3], uses: &UseCounts) -> Option<Op> {
    use BinaryOp::{Add, And, Or, Sub, Xor};
    let [load, operation, store] = window.map(|index| &function.insts[index]);
    let Op::Store { address, value: new, atomic: false } = store.op else { return None };
    let Op::Binary(op @ (Add | Sub | And | Or | Xor), lhs, rhs) = operation.op else { return None };
    let (old, source, _) = movable_load(load, uses)?;
    let value = match op {
        _ if lhs == old => rhs,
        Add | And | Or | Xor if rhs == old => lhs,
        _ => return None,
    };
    let is_same_place = function.is_same(source.base, address.base)
        && Address { base: address.base, ..source } == address;
    let is_only_stored = operation.result == Some(new) && uses.of(new) == 1;
    (is_same_place && is_only_stored && function.ty(old).is_scalar_int()).then_some(Op::Modify {
        op,
        address,
        value,
    })
}

/// Makes a load an operand of the next instruction, if that is its only use.
pub fn fold_loads(function: &mut Function, uses: &UseCounts, faults: FaultSet) {
    for_each_window(function, |function, [load, user]| {
        let Some((loaded, address, access)) = movable_load(&function.insts[load], uses) else {
            return;
        };
        let takes_memory = match function.insts[user].op {
            Op::Binary(_, lhs, rhs) | Op::Compare(Compare { lhs, rhs, .. }) => {
                lhs == loaded || rhs == loaded
            }
            Op::Cast(CastOp::Bitcast, _) => false,
            Op::Cast(_, value) => value == loaded,
            _ => false,
        };
        let would_fault = function.ty(loaded).is_vector()
            && access == Access::Unaligned
            && !faults.contains(Fault::UnalignedVectorFolded);
        if takes_memory && !would_fault {
            function.values[loaded].kind = Kind::Memory(address);
            function.insts[load] = Inst::DELETED;
        }
    });
}

/// Lets a branch on the success of a `cmpxchg` read the flag that the instruction leaves.
pub fn fuse_cmpxchg(function: &mut Function, uses: &UseCounts, faults: FaultSet) {
    for block in function.blocks.keys() {
        let Terminator::Branch { condition, .. } = function.blocks[block].terminator else {
            continue;
        };
        let mut tail = (function.blocks[block].insts.clone().rev())
            .filter(|index| !matches!(function.insts[*index].op, Op::Nop | Op::Copy(_)));
        let (last, before) = (tail.next(), tail.next());
        let Some(last) = last else { continue };
        if uses.of(condition) > 1 && !faults.contains(Fault::CmpxchgFuseUsedResult) {
            continue;
        }
        let inst = function.insts[last];
        match inst.op {
            Op::CmpXchg { success, .. } if success == condition && uses.of(success) == 1 => {
                function.values[success].kind = Kind::Exchanged;
            }
            Op::Compare(compare) if inst.result == Some(condition) => {
                let cmpxchg = before.map(|index| &function.insts[index]);
                if cmpxchg.is_some_and(|cmpxchg| tests_success(function, compare, cmpxchg, faults))
                {
                    function.insts[last] = Inst::DELETED;
                    let exchanged = function.add_value(Ty::I1, Kind::Exchanged);
                    let operand = function.blocks[block].terminator.operand_mut();
                    operand.into_iter().for_each(|operand| *operand = exchanged);
                }
            }
            _ => {}
        }
    }
}

/// Whether `compare` asks if `cmpxchg` found what it expected.
fn tests_success(function: &Function, compare: Compare, cmpxchg: &Inst, faults: FaultSet) -> bool {
    let (Op::CmpXchg { expected, .. }, Some(old)) = (cmpxchg.op, cmpxchg.result) else {
        return false;
    };
    let Compare { predicate, lhs, rhs } = compare;
    let is_equality = predicate == Predicate::Int(IntPredicate::Eq)
        || faults.contains(Fault::CmpxchgFuseAnyPredicate);
    let matches = |a, b| a == old && function.is_same(b, expected);
    is_equality && (matches(lhs, rhs) || matches(rhs, lhs))
}

/// Moves a scalar compare to the branch or select of its block that is its only use.
pub fn fuse_compares(function: &mut Function, uses: &UseCounts, faults: FaultSet) {
    let mut definitions = vec![None; function.values.len()];
    for block in function.blocks.keys() {
        let insts = function.blocks[block].insts.clone();
        let mut last_effect = None;
        for index in insts.start..=insts.end {
            let inst = function.insts.get(index).filter(|_| index < insts.end).copied();
            let condition = match (inst.map(|inst| inst.op), &function.blocks[block].terminator) {
                (Some(Op::Select { condition, .. }), _) => Some(condition),
                (None, Terminator::Branch { condition, .. }) => Some(*condition),
                _ => None,
            };
            let candidate = condition.and_then(|value| Some((value, definitions[value.index()]?)));
            if let Some((value, at)) = candidate.filter(|(_, at)| insts.contains(at)) {
                let passes_write =
                    last_effect > Some(at) && !faults.contains(Fault::CompareFoldedPastStore);
                if uses.of(value) == 1 {
                    defer_compare(function, value, at, passes_write);
                }
            }
            match inst {
                Some(Inst { result: Some(result), op: Op::Compare(_) }) => {
                    definitions[result.index()] = Some(index);
                }
                Some(inst) if inst.op.has_effect() => last_effect = Some(index),
                _ => {}
            }
        }
    }
}

fn defer_compare(function: &mut Function, result: Value, at: usize, passes_write: bool) {
    let Op::Compare(compare) = function.insts[at].op else { return };
    let is_load = |value| matches!(function.kind(value), Kind::Memory(_));
    let reads_memory = is_load(compare.lhs) || is_load(compare.rhs);
    if function.ty(result) == Ty::I1 && !(reads_memory && passes_write) {
        function.values[result].kind = Kind::Compare(compare);
        function.insts[at] = Inst::DELETED;
    }
}
