//! Edits to instructions, phis and their operands.

use std::rc::Rc;

use phidiff_ir::{
    BinaryOp, Body, CastOp, Constant, Draft, Flags, FuncId, Inst, IntPredicate, Leftovers, Op,
    PAIR_VALUE, RmwOp, Symbol, Terminator, Value,
};
use phidiff_oracle::{Site, harness_can_pass};
use rustc_hash::FxHashMap;

use crate::reduce::Analysis;
use crate::reduce::edit::{Edit, edit};

/// How many of the values before it are tried in a value's place.
const NEIGHBOURS: usize = 3;

/// Drops what was already dead.
pub fn drop_leftovers(analysis: &Analysis) -> Vec<Edit> {
    let drop_global = |global| edit(move |draft| draft.idle_globals.retain(|it| *it != global));
    let mut edits: Vec<_> = analysis.case.idle_globals().into_iter().map(drop_global).collect();
    for (function, body) in analysis.case.module.bodies() {
        let Leftovers { blocks, values } = Leftovers::of(body);
        edits.extend(blocks.into_iter().map(|block| {
            edit(move |draft| {
                Rc::make_mut(&mut draft.pending[function].leftovers)
                    .blocks
                    .retain(|it| *it != block)
            })
        }));
        edits.extend(
            values
                .into_iter()
                .map(|value| by_constant(function, value, Constant::zero(body.ty(value)))),
        );
    }
    edits
}

/// Makes a value that is at run time what `value` first was, but that the compiler cannot see
/// through: a new argument. If the harness cannot pass that, it makes the constant itself.
fn opaque(
    analysis: &Analysis,
    function: FuncId,
    body: &Body,
    value: Value,
) -> impl Fn(&mut Draft) -> Value + use<> {
    let constant = analysis.constant_for(function, body, value);
    let can_pass = harness_can_pass(analysis.target, constant.ty);
    move |draft| {
        if can_pass && draft.case.calls.first().is_some_and(|call| call.function == function) {
            draft.add_argument(function, constant.clone())
        } else {
            draft.body(function).constant(constant.clone())
        }
    }
}

pub fn delete_effects(analysis: &Analysis) -> Vec<Edit> {
    let delete = |(site, body, inst): (Site, &Body, &Inst)| {
        let stand_in = inst.result.map(|result| opaque(analysis, site.function, body, result));
        edit(move |draft| {
            if let (Some(result), Some(stand_in)) = (draft.delete(site).result, &stand_in) {
                let replacement = stand_in(draft);
                draft.replace(site.function, result, replacement);
            }
        })
    };
    analysis.instructions().filter(|(.., inst)| inst.has_effect()).map(delete).collect()
}

/// Passes a value in instead of computing it. Later values come first, as they take more with them.
pub fn replace_by_arguments(analysis: &Analysis) -> Vec<Edit> {
    let replace = |(Site { function, .. }, body, value)| {
        let stand_in = opaque(analysis, function, body, value);
        edit(move |draft| {
            let argument = stand_in(draft);
            draft.replace(function, value, argument);
        })
    };
    let mut edits: Vec<_> = analysis.results().map(replace).collect();
    edits.reverse();
    edits
}

fn by_constant(function: FuncId, value: Value, constant: Constant) -> Edit {
    edit(move |draft| {
        let constant = draft.body(function).constant(constant.clone());
        draft.replace(function, value, constant);
    })
}

/// Replaces a value by the constant that it was, by zero, or by one or a global's address.
pub fn replace_by_constants(analysis: &Analysis) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (Site { function, .. }, body, value) in analysis.results() {
        let ty = body.ty(value);
        let global = analysis.case.module.globals.keys().next().filter(|_| ty.is_ptr());
        let address = global.map(|global| Constant::address(ty, Symbol::Global(global), 0));
        let one = ty.is_int().then(|| Constant::int(ty, 1)).or(address);
        let constants = [analysis.constant_for(function, body, value), Constant::zero(ty)]
            .into_iter()
            .chain(one);
        edits.extend(constants.map(|constant| by_constant(function, value, constant)));
    }
    edits
}

/// Replaces a value by another, and deletes the instruction before `next` if that defines it.
fn by_value(next: Site, body: &Body, value: Value, other: Value) -> Edit {
    let index = next
        .index
        .checked_sub(1)
        .filter(|it| body.blocks[next.block].insts[*it].result == Some(value));
    edit(move |draft| {
        index.into_iter().for_each(|index| _ = draft.delete(Site { index, ..next }));
        draft.replace(next.function, value, other);
    })
}

/// Replaces a value by one of its operands, or by one of theirs, as in a cast and its inverse.
pub fn replace_by_operands(analysis: &Analysis) -> Vec<Edit> {
    let mut operands = FxHashMap::default();
    for (function, body, block) in analysis.blocks() {
        let block = &body.blocks[block];
        for phi in &block.phis {
            operands
                .insert((function, phi.result), phi.incoming.iter().map(|(_, it)| *it).collect());
        }
        operands.extend(
            block.insts.iter().filter_map(|it| Some(((function, it.result?), it.op.operands()))),
        );
    }
    let mut edits = Vec::new();
    for (next, body, value) in analysis.results() {
        let of = |value: &Value| operands.get(&(next.function, *value)).into_iter().flatten();
        let through =
            of(&value).filter(|operand| body.ty(**operand) != body.ty(value)).flat_map(of);
        let fitting =
            of(&value).chain(through).filter(|it| body.ty(**it) == body.ty(value) && **it != value);
        edits.extend(fitting.map(|other| by_value(next, body, value, *other)));
    }
    edits.reverse();
    edits
}

/// Replaces a value or a parameter by an earlier one of its type.
pub fn replace_by_neighbours(analysis: &Analysis) -> Vec<Edit> {
    let params = analysis.case.module.bodies().flat_map(|(function, body)| {
        let start = Site { function, block: body.entry(), index: 0 };
        body.params.iter().map(move |param| (start, body, *param))
    });
    let (mut edits, mut earlier) = (Vec::new(), FxHashMap::<_, Vec<Value>>::default());
    for (next, body, value) in params.chain(analysis.results()) {
        let earlier = earlier.entry((next.function, body.ty(value))).or_default();
        let nearest = earlier.iter().rev().take(NEIGHBOURS);
        edits.extend(nearest.map(|other| by_value(next, body, value, *other)));
        earlier.push(value);
    }
    edits
}

/// Makes the entry function return one of its values: at once, or where it returns now.
pub fn return_values(analysis: &Analysis) -> Vec<Edit> {
    let Some((entry, _)) = analysis.entry() else { return Vec::new() };
    let (mut at_once, mut later) = (Vec::new(), Vec::new());
    for (next @ Site { function, block, .. }, body, value) in analysis.results() {
        let ty = body.ty(value);
        if function != entry
            || !analysis.ran_block(function, block)
            || !harness_can_pass(analysis.target, ty)
        {
            continue;
        }
        let rest = next.index..body.blocks[block].insts.len();
        at_once.push(edit(move |draft| {
            draft.set_result(function, Some(ty));
            rest.clone().for_each(|index| _ = draft.delete(Site { index, ..next }));
            *draft.terminator(function, block) = Terminator::Return(Some(value));
        }));
        later.push(edit(move |draft| {
            draft.set_result(function, Some(ty));
            let blocks = draft.body(function).blocks.values_mut();
            let returns = blocks.filter(|block| matches!(block.terminator, Terminator::Return(_)));
            returns.for_each(|block| block.terminator = Terminator::Return(Some(value)));
        }));
    }
    [at_once, later].concat()
}

/// Puts a plainer instruction in the place of each, so that what is left unusual matters.
pub fn simplify_operations(analysis: &Analysis) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (site, body, inst) in analysis.instructions() {
        let result = inst.result;
        let rewrite = |op: Op| {
            edit(move |draft| {
                *draft.inst(site) = Inst { result, op: op.clone(), flags: Flags::empty() }
            })
        };
        edits.extend(plainer_operations(body, inst).into_iter().map(rewrite));
        edits.extend(
            inst.flags.iter().map(|flag| edit(move |draft| draft.inst(site).flags.remove(flag))),
        );
    }
    edits
}

fn plainer_operations(body: &Body, inst: &Inst) -> Vec<Op> {
    let mut plainer = Vec::new();
    if let Some(ty) = inst.result.map(|result| body.ty(result)) {
        let mut alike = inst.op.operands();
        alike.retain(|operand| body.ty(*operand) == ty);
        if let (Some(&lhs), Some(&rhs)) = (alike.first(), alike.last()) {
            let ops: &[_] =
                if ty.is_float() { &[BinaryOp::FAdd] } else { &[BinaryOp::Add, BinaryOp::Xor] };
            plainer.extend(ops.iter().map(|op| Op::Binary { op: *op, lhs, rhs }));
        }
    }
    match inst.op.clone() {
        Op::ICmp { lhs, rhs, .. } => {
            plainer.push(Op::ICmp { predicate: IntPredicate::Eq, lhs, rhs })
        }
        Op::Load { ptr, align, .. } => {
            plainer.push(Op::Load { ptr, align: None, ordering: None, promises: None });
            plainer.push(Op::Load { ptr, align, ordering: None, promises: None })
        }
        Op::Store { value, ptr, align, .. } => {
            plainer.push(Op::Store { value, ptr, align: None, ordering: None });
            plainer.push(Op::Store { value, ptr, align, ordering: None })
        }
        Op::Cast { op: CastOp::SExt, value } => plainer.push(Op::Cast { op: CastOp::ZExt, value }),
        Op::Alloca { ty, count, align } => {
            plainer.push(Op::Alloca { ty, count, align: Some(16) });
            plainer.push(Op::Alloca { ty, count: None, align });
        }
        Op::AtomicRmw { ptr, value, ordering, .. } => {
            plainer.push(Op::Load { ptr, align: None, ordering: None, promises: None });
            plainer.push(Op::AtomicRmw { op: RmwOp::Add, ptr, value, ordering });
        }
        Op::Intrinsic { intrinsic, args } => {
            plainer.extend(
                intrinsic.row().builds_on.map(|intrinsic| Op::Intrinsic { intrinsic, args }),
            );
        }
        Op::ExtractValue { aggregate, field: PAIR_VALUE } => {
            let source = body.insts().find(|inst| inst.result == Some(aggregate));
            if let Some(Op::Intrinsic { args, .. }) = source.map(|inst| &inst.op) {
                plainer.push(Op::Binary { op: BinaryOp::Add, lhs: args[0], rhs: args[1] });
            }
        }
        _ => {}
    }
    plainer
}

/// Frees single uses from the instruction that they depend on.
pub fn simplify_operands(analysis: &Analysis) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (function, body, block) in analysis.blocks() {
        let mut operands = Vec::new();
        body.blocks[block].for_each_operand(|operand| operands.push(operand));
        for (position, operand) in operands.into_iter().enumerate() {
            if body.as_constant(operand).is_some() || body.params.contains(&operand) {
                continue;
            }
            let stand_in = opaque(analysis, function, body, operand);
            edits.push(edit(move |draft: &mut Draft| {
                let (argument, mut positions) = (stand_in(draft), 0..);
                draft.body(function).blocks[block].for_each_operand_mut(|current| {
                    if positions.next() == Some(position) && *current == operand {
                        *current = argument;
                    }
                });
            }));
        }
    }
    edits
}
