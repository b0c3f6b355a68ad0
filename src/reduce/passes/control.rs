//! Edits to blocks and edges.

use phidiff_ir::{BlockId, Body, Cfg, Constant, Draft, FuncId, Terminator};

use crate::reduce::Analysis;
use crate::reduce::edit::{Edit, edit};

fn set_terminator(function: FuncId, block: BlockId, terminator: Terminator) -> Edit {
    edit(move |draft| *draft.terminator(function, block) = terminator.clone())
}

/// Leaves each executed terminator with only the edges that the run took.
pub fn drop_untaken_edges(analysis: &Analysis) -> Vec<Edit> {
    let trim = |(function, body, block): (FuncId, &Body, BlockId)| {
        let terminator = &body.blocks[block].terminator;
        let mut taken = terminator.targets();
        let mut positions = 0..;
        taken.retain(|_| positions.next().is_some_and(|at| analysis.ran_edge(function, block, at)));
        let trimmed = match (terminator, &taken[..]) {
            _ if taken.len() == terminator.targets().len() => return None,
            (_, [only]) => Terminator::Jump(*only),
            (Terminator::Switch { value, cases, .. }, [first, ..]) => {
                let cases =
                    cases.iter().zip(1..).filter(|(_, at)| analysis.ran_edge(function, block, *at));
                let cases = cases.map(|(case, _)| *case).collect();
                Terminator::Switch { value: *value, default: *first, cases }
            }
            _ => return None,
        };
        Some(set_terminator(function, block, trimmed))
    };
    analysis.blocks().filter_map(trim).collect()
}

/// Ends a function with one of its blocks.
pub fn return_early(analysis: &Analysis) -> Vec<Edit> {
    let goes_on = |(_, body, block): &(FuncId, &Body, BlockId)| {
        !matches!(body.blocks[*block].terminator, Terminator::Return(_))
    };
    let end = |(function, _, block)| {
        edit(move |draft| {
            let result = draft.function(function).signature.result.as_ref().map(|it| it.ty);
            let zero = result.map(|ty| draft.body(function).constant(Constant::zero(ty)));
            *draft.terminator(function, block) = Terminator::Return(zero);
        })
    };
    analysis.blocks().filter(goes_on).map(end).collect()
}

/// Makes a branch or switch always go one way.
pub fn fold_branches(analysis: &Analysis) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (function, body, block) in analysis.blocks() {
        let mut targets = body.blocks[block].terminator.targets();
        if targets.len() > 1 {
            targets.sort_unstable();
            targets.dedup();
            edits.extend(
                targets.into_iter().map(|to| set_terminator(function, block, Terminator::Jump(to))),
            );
        }
    }
    edits
}

pub fn drop_cases(analysis: &Analysis) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (function, body, block) in analysis.blocks() {
        let Terminator::Switch { cases, .. } = &body.blocks[block].terminator else { continue };
        edits.extend(cases.iter().map(|&(dropped, _)| {
            edit(move |draft| {
                if let Terminator::Switch { cases, .. } = draft.terminator(function, block) {
                    cases.retain(|(value, _)| *value != dropped);
                }
            })
        }));
    }
    edits
}

pub fn merge_blocks(analysis: &Analysis) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (function, body) in analysis.case.module.bodies() {
        let cfg = Cfg::new(body);
        let jumps = |block: &BlockId| matches!(body.blocks[*block].terminator, Terminator::Jump(_));
        let is_mergeable =
            |block: &BlockId| matches!(cfg.predecessors(*block), [only] if jumps(only));
        let merge = |block| edit(move |draft| draft.pending[function].merges.push(block));
        edits.extend(body.blocks.keys().filter(is_mergeable).map(merge));
    }
    edits
}

/// Sends the edges into a block straight on to one of its successors.
pub fn skip_blocks(analysis: &Analysis) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (function, body) in analysis.case.module.bodies() {
        let cfg = Cfg::new(body);
        for skipped in body.blocks.keys().filter(|block| !cfg.predecessors(*block).is_empty()) {
            for &successor in cfg.successors(skipped).iter().filter(|it| **it != skipped) {
                let predecessors = cfg.predecessors(skipped).to_vec();
                edits.push(edit(move |draft| {
                    for predecessor in predecessors.iter().filter(|it| **it != skipped) {
                        redirect(draft, function, [*predecessor, skipped, successor]);
                    }
                    forward_phis(draft, function, skipped);
                }));
            }
        }
    }
    edits
}

fn redirect(draft: &mut Draft, function: FuncId, [from, skipped, to]: [BlockId; 3]) {
    let blocks = &mut draft.body(function).blocks;
    let labels = blocks[from].terminator.targets_mut().into_iter();
    labels.filter(|label| **label == skipped).for_each(|label| *label = to);
    let skipped_phis = blocks[skipped].phis.clone();
    for phi in blocks[to].phis.iter_mut().filter(|phi| phi.value_from(from).is_none()) {
        let Some(value) = phi.value_from(skipped) else { continue };
        let source = skipped_phis.iter().find(|source| source.result == value);
        phi.incoming
            .push((from, source.and_then(|source| source.value_from(from)).unwrap_or(value)));
    }
}

/// Lets the first operand of each of a block's phis stand for it in any use that is left.
fn forward_phis(draft: &mut Draft, function: FuncId, block: BlockId) {
    for phi in draft.body(function).blocks[block].phis.clone() {
        if let Some((_, value)) = phi.incoming.first() {
            draft.replace(function, phi.result, *value);
        }
    }
}
