//! Making results count.
//!
//! When a function is complete, each value that reaches nothing observable is stored to a slot of
//! its own or passed to a declared function. Known values are often merged first. One that may be
//! unknown never is, so it cannot take others with it.

use phidiff_ir::{BinaryOp, BlockId, CastOp, Feature, Inst, Op, Scalar, SecondaryMap, Type, Value};

use crate::builder::Builder;
use crate::facts::fills_bytes;
use crate::numbers::width;
use crate::odds::ODDS;

/// How likely a change to a value is to be seen.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Sight {
    #[default]
    Unseen,
    /// Only through something that drops most of it, such as a compare.
    Dim,
    Clear,
}

/// Where a value is defined: the position of its instruction, or `None` for a phi.
type Definition = (BlockId, Option<usize>);

#[derive(Default)]
struct Visibility {
    definitions: SecondaryMap<Value, Option<Definition>>,
    sight: SecondaryMap<Value, Sight>,
    pending: Vec<(Value, Sight)>,
}

/// Whether a change to an operand mostly changes the result.
fn is_transparent(op: &Op) -> bool {
    use BinaryOp::*;
    match op {
        Op::Binary { op, .. } => matches!(op, Add | Sub | Xor | Mul | FAdd | FSub | FMul | FDiv),
        Op::Cast { op, .. } => !matches!(op, CastOp::Trunc | CastOp::FpToSi | CastOp::FpToUi),
        Op::ICmp { .. } | Op::FCmp { .. } | Op::Select { .. } => false,
        Op::ExtractElement { .. } | Op::ShuffleVector { .. } | Op::Intrinsic { .. } => false,
        _ => true,
    }
}

impl Builder<'_> {
    /// Leaves `value` unused on purpose.
    pub fn discard(&mut self, value: Value) {
        self.facts_mut(value).is_held = true;
    }

    /// Observes the values of the finished function that nothing else does.
    pub fn observe_the_rest(&mut self) {
        let mut visibility = self.visibility();
        let mut due: SecondaryMap<BlockId, Vec<Value>> = SecondaryMap::new();
        for value in self.draft.body.values.keys().rev() {
            let Some((block, position)) = visibility.definitions[value] else { continue };
            let facts = self.draft.facts[value];
            let is_due = match visibility.sight[value] {
                _ if facts.is_held || !facts.is_number() => false,
                Sight::Unseen => !self.choices.chance(ODDS.dead_value),
                Sight::Dim => facts.most.is_none() && self.choices.chance(ODDS.exposed_value),
                Sight::Clear => false,
            };
            if is_due && let Some(block) = self.vantage(block, position) {
                due[block].push(value);
                visibility.pending.push((value, Sight::Clear));
                self.spread(&mut visibility);
            }
        }
        for (block, values) in due.iter_mut().filter(|(_, values)| !values.is_empty()) {
            self.draft.block = block;
            self.draft.scope.clear();
            let start = self.draft.graph.tails[block].unwrap_or(self.draft.insts().len());
            let tail = self.draft.insts().split_off(start);
            self.observe(std::mem::take(values));
            self.draft.insts().extend(tail);
        }
    }

    /// Finds the definitions, and what effects and terminators already show.
    fn visibility(&self) -> Visibility {
        let mut visibility = Visibility::default();
        for (id, block) in self.draft.body.blocks.iter() {
            block.phis.iter().for_each(|phi| visibility.definitions[phi.result] = Some((id, None)));
            for (position, inst) in block.insts.iter().enumerate() {
                inst.result.iter().for_each(|result| {
                    visibility.definitions[*result] = Some((id, Some(position)))
                });
                if inst.has_effect() {
                    inst.op.for_each_operand(|operand| {
                        visibility.pending.push((operand, Sight::Clear))
                    });
                }
            }
            visibility
                .pending
                .extend(block.terminator.operand().map(|operand| (operand, Sight::Clear)));
        }
        self.spread(&mut visibility);
        visibility
    }

    /// Passes what is pending on from each value to its operands.
    fn spread(&self, visibility: &mut Visibility) {
        while let Some((value, sight)) = visibility.pending.pop() {
            let Some((block, position)) = visibility.definitions[value] else { continue };
            if visibility.sight[value] >= sight {
                continue;
            }
            visibility.sight[value] = sight;
            let block = &self.draft.body.blocks[block];
            let may_be_poison = self.facts(value).may_be_poison;
            let mut pass_on = |operand, is_transparent: bool| {
                let is_clear =
                    is_transparent && (!may_be_poison || self.facts(operand).may_be_poison);
                visibility.pending.push((operand, if is_clear { sight } else { Sight::Dim }));
            };
            if let Some(Inst { op, .. }) = position.map(|position| &block.insts[position]) {
                op.for_each_operand(|operand| pass_on(operand, is_transparent(op)));
            } else if let Some(phi) = block.phis.iter().find(|phi| phi.result == value) {
                phi.incoming.iter().for_each(|(_, operand)| pass_on(*operand, false));
            }
        }
    }

    /// The block to observe a value in. A part of a condition waits for a block after the branch.
    fn vantage(&mut self, block: BlockId, position: Option<usize>) -> Option<BlockId> {
        let graph = &self.draft.graph;
        if position.zip(graph.tails[block]).is_none_or(|(position, tail)| position < tail) {
            return Some(block);
        }
        let mut followers = self.draft.body.blocks[block].terminator.targets();
        followers.retain(|target| graph.has_one_way_in[*target]);
        (!followers.is_empty()).then(|| self.choices.pick(&followers))
    }

    /// Observes `values`, which are numbers in scope, at the current point.
    pub fn observe(&mut self, mut values: Vec<Value>) {
        let has_stores = self.theme.has(Feature::Stores);
        let has_calls = self.theme.has(Feature::OutsideCalls);
        let is_logged = has_calls && (!has_stores || self.choices.chance(ODDS.logged_observation));
        let mut logged = Vec::new();
        while let Some(mut value) = values.pop().filter(|_| has_stores || has_calls) {
            while self.choices.chance(ODDS.merged_observation)
                && let Some(merged) = self.merge_with_one_of(value, &mut values)
            {
                value = merged;
            }
            if is_logged && self.can_expose(self.ty(value)) {
                logged.push(value);
            } else if let Some(whole) = self.in_whole_bytes(value) {
                if has_stores {
                    let (slot, align) = self.result_slot(self.size_of(self.ty(whole)));
                    self.store_to(slot, whole, align);
                } else if self.can_expose(self.ty(whole)) {
                    logged.push(whole);
                }
            }
        }
        if !logged.is_empty() {
            self.call_declared(&logged, None);
        }
    }

    fn merge_with_one_of(&mut self, value: Value, others: &mut Vec<Value>) -> Option<Value> {
        let ty = self.ty(value);
        let fits = |value: &Value| self.ty(*value) == ty && !self.facts(*value).may_be_poison;
        (ty.is_int() && width(ty) > 1 && fits(&value)).then_some(())?;
        let other = others.remove(others.iter().rposition(fits)?);
        self.merge(value, other)
    }

    /// `value` in a type with no padding bits, which would leave its last byte unknown.
    fn in_whole_bytes(&mut self, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        if fills_bytes(ty) {
            return Some(value);
        }
        if let Type::Vector(Scalar::I1, lanes @ (8 | 16 | 32 | 64)) = ty
            && self.choices.flip()
            && let Some(packed) = self.cast(CastOp::Bitcast, value, Type::int(lanes))
        {
            return Some(packed);
        }
        let op = self.choices.pick(&[CastOp::ZExt, CastOp::SExt]);
        let widths = if self.choices.flip() { [32, 16, 8, 64, 128] } else { [8, 16, 32, 64, 128] };
        let mut wider = widths.into_iter().filter(|bits| u32::from(*bits) > width(ty));
        wider.find_map(|bits| self.cast(op, value, ty.with_element(Scalar::Int(bits))))
    }
}
