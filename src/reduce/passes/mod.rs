//! The passes, in the order in which they run: those that remove the most come first.

mod control;
mod data;
mod functions;
mod types;
mod values;

use super::edit::Edit;
use super::{Analysis, Group};

/// How a pass's edits are tried.
#[derive(Clone, Copy, PartialEq)]
enum Grouping {
    /// All together, then in halves, quarters and so on.
    Bisected,
    /// One at a time, because they are alternatives or seldom succeed.
    Single,
}

pub struct Pass {
    propose: fn(&Analysis) -> Vec<Edit>,
    grouping: Grouping,
    /// Whether the pass seldom removes instructions itself.
    pub polishes: bool,
}

const fn shrinking(propose: fn(&Analysis) -> Vec<Edit>, grouping: Grouping) -> Pass {
    Pass { propose, grouping, polishes: false }
}

const fn polishing(propose: fn(&Analysis) -> Vec<Edit>, grouping: Grouping) -> Pass {
    Pass { propose, grouping, polishes: true }
}

pub const PASSES: &[Pass] = {
    use Grouping::*;
    &[
        shrinking(functions::keep_one_call, Single),
        shrinking(control::drop_untaken_edges, Bisected),
        shrinking(values::drop_leftovers, Bisected),
        shrinking(functions::call_directly, Single),
        shrinking(control::return_early, Single),
        shrinking(values::delete_effects, Bisected),
        shrinking(values::replace_by_arguments, Bisected),
        shrinking(control::merge_blocks, Bisected),
        shrinking(control::fold_branches, Single),
        shrinking(values::return_values, Single),
        shrinking(values::replace_by_operands, Single),
        shrinking(control::skip_blocks, Single),
        shrinking(functions::inline, Single),
        shrinking(functions::drop_params, Bisected),
        polishing(values::replace_by_constants, Single),
        polishing(control::drop_cases, Bisected),
        polishing(values::replace_by_neighbours, Single),
        polishing(types::simplify_types, Single),
        polishing(values::simplify_operations, Single),
        polishing(values::simplify_operands, Single),
        polishing(functions::simplify_signatures, Bisected),
        polishing(data::simplify_globals, Single),
        polishing(data::zero_constants, Bisected),
        polishing(data::shorten_constants, Single),
        polishing(data::simplify_rest, Bisected),
    ]
};

impl Pass {
    pub fn groups(&self, analysis: &Analysis) -> Vec<Group> {
        let edits = (self.propose)(analysis);
        let largest = if self.grouping == Grouping::Bisected { edits.len().max(1) } else { 1 };
        let sizes =
            std::iter::successors(Some(largest), |size| (*size > 1).then(|| size.div_ceil(2)));
        sizes.flat_map(|size| edits.chunks(size).map(<[Edit]>::to_vec)).collect()
    }
}
