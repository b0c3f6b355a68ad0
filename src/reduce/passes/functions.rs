//! Edits to functions, their signatures and the calls between them.

use phidiff_ir::{
    Block, BlockId, Body, Call, Convention, Draft, EntityRef, FuncId, Lane, Linkage, Op, Phi,
    Signature, Symbol, Terminator, Value,
};
use phidiff_oracle::{Site, harness_can_call};

use crate::reduce::Analysis;
use crate::reduce::edit::{Edit, edit};

pub fn keep_one_call(analysis: &Analysis) -> Vec<Edit> {
    let count = analysis.case.calls.len();
    let keep = |index| {
        edit(move |draft| {
            if draft.case.calls.len() == count {
                draft.case.calls = vec![draft.case.calls.swap_remove(index)];
            }
        })
    };
    (0..count).map(keep).collect()
}

/// Has the harness call a callee itself, with the arguments that it first got.
pub fn call_directly(analysis: &Analysis) -> Vec<Edit> {
    let entry = analysis.entry().map(|(entry, _)| entry);
    let is_callable = |(function, _): &(FuncId, &Body)| {
        let signature = Signature {
            convention: Convention::C,
            ..analysis.case.module.functions[*function].signature.clone()
        };
        Some(*function) != entry && harness_can_call(analysis.target, &signature)
    };
    let promote = |(function, body): (FuncId, &Body)| {
        let args = body.params.iter().map(|param| analysis.constant_for(function, body, *param));
        let call = Call { function, args: args.collect(), expected: None };
        edit(move |draft| {
            draft.case.calls = vec![call.clone()];
            let function = draft.function(function);
            (function.linkage, function.signature.convention) = (Linkage::External, Convention::C);
        })
    };
    analysis.case.module.bodies().filter(is_callable).map(promote).collect()
}

pub fn inline(analysis: &Analysis) -> Vec<Edit> {
    let inline = |(site, body, inst): (Site, &Body, &phidiff_ir::Inst)| {
        let Op::Call { callee, .. } = inst.op else { return None };
        let callee = body.as_function(callee).filter(|callee| *callee != site.function)?;
        let inlined = analysis.case.module.functions[callee].body.clone()?;
        Some(edit(move |draft| inline_at(draft, site, &inlined)))
    };
    analysis.instructions().filter_map(inline).collect()
}

fn inline_at(draft: &mut Draft, site: Site, inlined: &Body) {
    let call = draft.delete(site);
    let Op::Call { args, .. } = &call.op else { return };
    let rest = site.index + 1..draft.body(site.function).blocks[site.block].insts.len();
    let insts = rest.map(|index| draft.delete(Site { index, ..site })).collect();
    let body = draft.body(site.function);
    let (first_block, first_value) = (body.blocks.len(), body.values.len());
    let moved_block = |block: BlockId| BlockId::new(first_block + block.index());
    let moved_value = |value: Value| Value::new(first_value + value.index());
    let (start, after) =
        (moved_block(inlined.entry()), BlockId::new(first_block + inlined.blocks.len()));
    inlined.values.values().for_each(|data| _ = body.values.push(data.clone()));
    let mut incoming = Vec::new();
    for (id, block) in &inlined.blocks {
        let mut block = moved(block, moved_block, moved_value);
        if let Terminator::Return(result) = block.terminator {
            incoming.extend(result.map(|result| (moved_block(id), result)));
            block.terminator = Terminator::Jump(after);
        }
        body.blocks.push(block);
    }
    let terminator =
        std::mem::replace(&mut body.blocks[site.block].terminator, Terminator::Jump(start));
    for successor in terminator.targets() {
        let incoming = body.blocks[successor].phis.iter_mut().flat_map(|phi| &mut phi.incoming);
        incoming.filter(|(from, _)| *from == site.block).for_each(|(from, _)| *from = after);
    }
    let phis = call.result.map(|result| Phi { result, incoming }).into_iter().collect();
    body.blocks.push(Block { name: None, phis, insts, terminator });
    let pending = &mut draft.pending[site.function];
    pending
        .replacements
        .extend(inlined.params.iter().map(|param| moved_value(*param)).zip(args.iter().copied()));
    pending.merges.extend([start, after]);
}

/// A copy of a block for another body.
fn moved(
    block: &Block,
    label: impl Fn(BlockId) -> BlockId,
    value: impl Fn(Value) -> Value,
) -> Block {
    let mut block = Block { name: None, ..block.clone() };
    block.for_each_operand_mut(|operand| *operand = value(*operand));
    block.insts.iter_mut().for_each(|inst| inst.result = inst.result.map(&value));
    for phi in &mut block.phis {
        phi.result = value(phi.result);
        phi.incoming.iter_mut().for_each(|(from, _)| *from = label(*from));
    }
    block.terminator.targets_mut().into_iter().for_each(|target| *target = label(*target));
    block
}

/// Drops parameters. The constant that one first was stands for it in a callee, and also where
/// that makes a call direct.
pub fn drop_params(analysis: &Analysis) -> Vec<Edit> {
    let entry = analysis.entry().map(|(entry, _)| entry);
    let mut edits = Vec::new();
    for (id, function) in &analysis.case.module.functions {
        for position in 0..function.signature.params.len() {
            let stand_in = function.body.as_ref().map(|body| {
                (body.params[position], analysis.constant_for(id, body, body.params[position]))
            });
            let stand_in = stand_in.filter(|(_, constant)| {
                let lanes = &constant.lanes[..];
                Some(id) != entry
                    || matches!(lanes, [Lane::Address { symbol: Symbol::Function(_), .. }])
            });
            edits.push(edit(move |draft| {
                draft.pending[id].spare_params.push(position);
                if let Some((param, constant)) = stand_in.clone() {
                    let constant = draft.body(id).constant(constant);
                    draft.replace(id, param, constant);
                }
            }));
        }
    }
    edits
}

pub fn simplify_signatures(analysis: &Analysis) -> Vec<Edit> {
    let changes: [fn(&mut Signature); 4] = [
        |signature| signature.result = None,
        |signature| signature.convention = Convention::C,
        |it| it.params.iter_mut().chain(&mut it.result).for_each(|param| param.extension = None),
        |it| it.params.iter_mut().chain(&mut it.result).for_each(|param| param.promises = None),
    ];
    let mut edits = Vec::new();
    for (id, function) in &analysis.case.module.functions {
        let matters = |change: &fn(&mut Signature)| {
            let mut changed = function.signature.clone();
            change(&mut changed);
            changed != function.signature
        };
        let apply = |change| edit(move |draft| change_signature(draft, id, change));
        edits.extend(changes.into_iter().filter(matters).map(apply));
        if function.promises != Default::default() {
            edits.push(edit(move |draft| draft.function(id).promises = Default::default()));
        }
        if !function.hints.is_empty() || function.linkage != Linkage::External {
            edits.push(edit(move |draft| draft.function(id).hints.clear()));
            edits.push(edit(move |draft| draft.function(id).linkage = Linkage::External));
        }
    }
    edits
}

/// Changes a function's signature, and that of each direct call to it.
fn change_signature(draft: &mut Draft, id: FuncId, change: fn(&mut Signature)) {
    let function = draft.function(id);
    change(&mut function.signature);
    if function.signature.result.is_none() && function.body.is_some() {
        draft.set_result(id, None);
    }
    draft.case.module.for_each_call_to(id, |inst| {
        if let Op::Call { signature, .. } = &mut inst.op {
            change(signature);
            inst.result = inst.result.filter(|_| signature.result.is_some());
        }
    });
}
