//! Makes a case of a draft: applies what is pending, clears away what has become dead, and
//! numbers the rest in order.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Draft, Pending};
use crate::{
    Block, BlockId, Body, Case, FuncId, Inst, Module, Op, PrimaryMap, SecondaryMap, Terminator,
    Value, ValueData,
};

/// The unreachable blocks and the unused results of a body.
#[derive(Clone, Default)]
pub struct Leftovers {
    pub blocks: Vec<BlockId>,
    pub values: Vec<Value>,
}

impl Leftovers {
    pub fn of(body: &Body) -> Self {
        let (is_reached, is_live) = (reached_blocks(body, &[]), live_values(body, &[]));
        Self {
            blocks: body.blocks.keys().filter(|block| !is_reached[*block]).collect(),
            values: body.blocks.values().flat_map(results).filter(|it| !is_live[*it]).collect(),
        }
    }
}

pub(super) fn tidy(Draft { mut case, pending, idle_globals }: Draft) -> Option<Case> {
    for (id, function) in &mut case.module.functions {
        let Some(body) = &mut function.body else { continue };
        let Pending { replacements, merges, leftovers, .. } = &pending[id];
        let is_reached = clear_unreachable(body, &leftovers.blocks);
        let mut replacements: FxHashMap<_, _> = replacements.iter().rev().copied().collect();
        let is_merged = merge(body, merges, &mut replacements);
        substitute(body, &replacements)?;
        let kept: Vec<_> =
            leftovers.values.iter().copied().filter(|it| !replacements.contains_key(it)).collect();
        remove_dead(body, &kept);
        drop_blocks(body, |block| is_reached[block] && !is_merged[block]);
    }
    for function in case.module.functions.keys() {
        drop_params(&mut case, function, &pending[function].spare_params);
    }
    for body in case.module.functions.values_mut().flat_map(|function| &mut function.body) {
        renumber_values(body)?;
    }
    Some(if case.calls.is_empty() { case } else { case.pruned(&idle_globals) })
}

fn results(block: &Block) -> impl Iterator<Item = Value> {
    block.phis.iter().map(|phi| phi.result).chain(block.insts.iter().filter_map(|inst| inst.result))
}

fn reached_blocks(body: &Body, also: &[BlockId]) -> SecondaryMap<BlockId, bool> {
    let mut is_reached = SecondaryMap::with_capacity(body.blocks.len());
    let mut pending = [&[body.entry()], also].concat();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            pending.extend(body.blocks[block].terminator.targets());
        }
    }
    is_reached
}

/// Empties the blocks that nothing reaches, and takes the edges that are gone out of the phis.
fn clear_unreachable(body: &mut Body, kept: &[BlockId]) -> SecondaryMap<BlockId, bool> {
    let is_reached = reached_blocks(body, kept);
    let mut edges = FxHashSet::default();
    for (id, block) in &mut body.blocks {
        if !is_reached[id] {
            *block = Block::default();
        }
        edges.extend(block.terminator.targets().into_iter().map(|target| (id, target)));
    }
    for (id, block) in &mut body.blocks {
        for phi in &mut block.phis {
            phi.incoming.retain(|(predecessor, _)| edges.contains(&(*predecessor, id)));
        }
    }
    is_reached
}

/// Appends each of `wanted` to the block that jumps to it, if no other edge leads there.
fn merge(
    body: &mut Body,
    wanted: &[BlockId],
    replacements: &mut FxHashMap<Value, Value>,
) -> SecondaryMap<BlockId, bool> {
    let mut is_merged = SecondaryMap::new();
    if wanted.is_empty() {
        return is_merged;
    }
    let wanted: FxHashSet<_> = wanted.iter().collect();
    let mut edges_to = SecondaryMap::<_, usize>::new();
    body.blocks
        .values()
        .flat_map(|block| block.terminator.targets())
        .for_each(|it| edges_to[it] += 1);
    let mut absorbed_by = FxHashMap::default();
    for head in body.blocks.keys() {
        while let Terminator::Jump(next) = body.blocks[head].terminator
            && next != head
            && edges_to[next] == 1
            && wanted.contains(&next)
        {
            let Block { phis, insts, terminator, .. } = std::mem::take(&mut body.blocks[next]);
            for phi in phis {
                phi.incoming
                    .iter()
                    .for_each(|(_, value)| _ = replacements.entry(phi.result).or_insert(*value));
            }
            body.blocks[head].insts.extend(insts);
            body.blocks[head].terminator = terminator;
            absorbed_by.insert(next, head);
            is_merged[next] = true;
        }
    }
    let incoming = body
        .blocks
        .values_mut()
        .flat_map(|block| &mut block.phis)
        .flat_map(|phi| &mut phi.incoming);
    for (predecessor, _) in incoming {
        while let Some(head) = absorbed_by.get(predecessor) {
            *predecessor = *head;
        }
    }
    is_merged
}

/// Fails if the replacements form a cycle.
fn substitute(body: &mut Body, replacements: &FxHashMap<Value, Value>) -> Option<()> {
    let mut resolved = SecondaryMap::<Value, Option<Value>>::new();
    for start in replacements.keys() {
        let (mut chain, mut end) = (Vec::new(), *start);
        while let Some(next) = replacements.get(&end).filter(|_| resolved[end].is_none()) {
            chain.push(std::mem::replace(&mut end, *next));
            if chain.len() > replacements.len() {
                return None;
            }
        }
        let end = resolved[end].unwrap_or(end);
        chain.into_iter().for_each(|link| resolved[link] = Some(end));
    }
    for block in body.blocks.values_mut() {
        block.for_each_operand_mut(|operand| *operand = resolved[*operand].unwrap_or(*operand));
    }
    Some(())
}

fn live_values(body: &Body, kept: &[Value]) -> SecondaryMap<Value, bool> {
    let mut definitions = SecondaryMap::with_capacity(body.values.len());
    let mut pending = kept.to_vec();
    for block in body.blocks.values() {
        block.phis.iter().for_each(|phi| definitions[phi.result] = Some(Err(phi)));
        for inst in &block.insts {
            inst.result.iter().for_each(|result| definitions[*result] = Some(Ok(inst)));
            if inst.has_effect() {
                pending.extend(inst.result);
                inst.op.for_each_operand(|operand| pending.push(operand));
            }
        }
        pending.extend(block.terminator.operand());
    }
    let mut is_live = SecondaryMap::with_capacity(body.values.len());
    while let Some(value) = pending.pop() {
        match definitions[value] {
            _ if std::mem::replace(&mut is_live[value], true) => {}
            Some(Ok(inst)) => inst.op.for_each_operand(|operand| pending.push(operand)),
            Some(Err(phi)) => pending.extend(phi.incoming.iter().map(|(_, value)| *value)),
            None => {}
        }
    }
    is_live
}

fn remove_dead(body: &mut Body, kept: &[Value]) {
    let is_live = live_values(body, kept);
    for block in body.blocks.values_mut() {
        block.phis.retain(|phi| is_live[phi.result]);
        block.insts.retain(|inst| inst.result.is_none_or(|result| is_live[result]));
    }
}

fn drop_blocks(body: &mut Body, keeps: impl Fn(BlockId) -> bool) {
    let mut renumbered = SecondaryMap::with_default(body.entry());
    for (id, block) in std::mem::take(&mut body.blocks).into_iter().filter(|(id, _)| keeps(*id)) {
        renumbered[id] = body.blocks.push(block);
    }
    body.blocks.values_mut().for_each(|block| block.relabel(|label| renumbered[label]));
}

/// Drops those of the parameters at `positions` that are unused, with their arguments.
fn drop_params(case: &mut Case, function: FuncId, positions: &[usize]) {
    if positions.is_empty() {
        return;
    }
    let callee = &mut case.module.functions[function];
    let mut is_dropped = vec![false; callee.signature.params.len()];
    positions.iter().for_each(|position| is_dropped[*position] = true);
    if let Some(body) = &mut callee.body {
        let is_live =
            live_values(body, &body.blocks.values().flat_map(results).collect::<Vec<_>>());
        is_dropped
            .iter_mut()
            .zip(&body.params)
            .for_each(|(drops, param)| *drops &= !is_live[*param]);
        body.params.retain(keeper(&is_dropped));
    }
    callee.signature.params.retain(keeper(&is_dropped));
    for call in case.calls.iter_mut().filter(|call| call.function == function) {
        call.args.retain(keeper(&is_dropped));
    }
    case.module.for_each_call_to(function, |inst| {
        if let Op::Call { args, signature, .. } = &mut inst.op {
            let mut keeps = keeper(&is_dropped);
            args.retain(|arg| keeps(&*arg));
            signature.params.retain(keeper(&is_dropped));
        }
    });
}

impl Module {
    /// Visits each direct call to `function`.
    pub fn for_each_call_to(&mut self, function: FuncId, mut visit: impl FnMut(&mut Inst)) {
        for body in self.functions.values_mut().flat_map(|function| &mut function.body) {
            let mut blocks = std::mem::take(&mut body.blocks);
            let callee = |inst: &Inst| match inst.op {
                Op::Call { callee, .. } => body.as_function(callee),
                _ => None,
            };
            let insts = blocks.values_mut().flat_map(|block| &mut block.insts);
            insts.filter(|inst| callee(inst) == Some(function)).for_each(&mut visit);
            body.blocks = blocks;
        }
    }
}

/// A test for `retain` that goes by position.
fn keeper<T>(is_dropped: &[bool]) -> impl FnMut(&T) -> bool {
    let mut is_dropped = is_dropped.iter();
    move |_| is_dropped.next() != Some(&true)
}

/// Numbers the variables in the order of their definitions, and gives each use of a constant a
/// value of its own. Fails if something uses a variable that nothing defines.
fn renumber_values(body: &mut Body) -> Option<()> {
    let old = std::mem::replace(&mut body.values, PrimaryMap::new());
    let mut renumbered = SecondaryMap::<Value, Option<Value>>::with_capacity(old.len());
    let defined = body.blocks.values_mut().flat_map(|block| {
        let phis = block.phis.iter_mut().map(|phi| &mut phi.result);
        phis.chain(block.insts.iter_mut().flat_map(|inst| &mut inst.result))
    });
    for value in body.params.iter_mut().chain(defined) {
        let new = body.values.push(old[*value].clone());
        renumbered[std::mem::replace(value, new)] = Some(new);
    }
    let mut is_whole = true;
    for block in body.blocks.values_mut() {
        block.for_each_operand_mut(|operand| match (renumbered[*operand], &old[*operand]) {
            (Some(new), _) => *operand = new,
            (None, constant @ ValueData::Constant(_)) => {
                *operand = body.values.push(constant.clone())
            }
            (None, ValueData::Variable { .. }) => is_whole = false,
        });
    }
    is_whole.then_some(())
}
