//! Phis at joins and at loop headers.

use phidiff_ir::{BlockId, Constant, Feature, Phi, Scalar, Type, Value};
use smallvec::SmallVec;

use super::graph::Edge;
use crate::builder::Builder;
use crate::facts::{Facts, Variety};
use crate::objects::Place;
use crate::odds::ODDS;

/// A block whose back edges are still to come.
pub struct Header {
    pub block: BlockId,
    /// The first phi, if the edges carry a count: it drives the loop and takes nothing else.
    pub counter: Option<Value>,
    /// The other phis, in groups of one type.
    pub carried: SmallVec<[Value; 8]>,
}

impl Builder<'_> {
    fn can_merge(&self, ty: Type) -> bool {
        self.theme.has(Feature::Phis)
            && (ty.element() != Scalar::I1 || self.theme.has(Feature::BoolPhis))
            && !ty.is_aggregate()
    }

    /// Adds a phi with these facts to the current block.
    fn add_phi(&mut self, facts: Facts, incoming: Vec<(BlockId, Value)>) -> Value {
        let varieties = incoming.iter().map(|(_, value)| self.facts(*value).variety);
        let variety = varieties.min().unwrap_or_default().max(Variety::Partial);
        incoming.iter().for_each(|(_, value)| self.facts_mut(*value).is_used = true);
        let result = self.draft.define(Facts { variety, most: None, ..facts });
        self.draft.body.blocks[self.draft.block].phis.push(Phi { result, incoming });
        self.program.size += 1;
        result
    }

    /// Runs `choose` with the scope that `edge` leaves with.
    fn along<T>(&mut self, edge: &mut Edge, choose: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.draft.scope, &mut edge.scope);
        let chosen = choose(self);
        std::mem::swap(&mut self.draft.scope, &mut edge.scope);
        chosen
    }

    /// The facts for a new phi, taken if possible from a value that `edge` would otherwise lose.
    fn choose_phi(&mut self, edge: &mut Edge) -> Option<Facts> {
        let condition = self.draft.body.blocks[edge.from].terminator.operand();
        let model = match self.choices.below(8) {
            0 => condition.map(|value| *self.facts(value)),
            1..4 if self.theme.is_kernel() => Some(Facts::of(Type::I1, Variety::Partial)),
            1 => None,
            _ => self.along(edge, |builder| {
                let found = builder.find(|_, facts| match facts.place {
                    Some(place) => place.room > 0,
                    None => facts.is_number(),
                });
                found.map(|value| *builder.facts(value))
            }),
        };
        let mut facts = model.unwrap_or_else(|| Facts::of(self.some_type(), Variety::Partial));
        let odds =
            if self.theme.is_kernel() { ODDS.undefined_kernel_phi } else { ODDS.undefined_phi };
        match &mut facts.place {
            Some(place) => {
                *place = Place::new(place.contents, place.room.min(16), place.align.min(16))
            }
            None => {
                facts.may_be_poison |= self.theme.has(Feature::Undef) && self.choices.chance(odds)
            }
        }
        self.can_merge(facts.ty).then_some(facts)
    }

    /// A value that a phi with these facts may take along `edge`, and that is not `barred`.
    fn phi_operand(&mut self, edge: &mut Edge, phi: &Facts, barred: &[Value]) -> Value {
        let fits = |value: Value, facts: &Facts| {
            let is_alike = match phi.place {
                Some(need) => facts.place.is_some_and(|place| place.meets(need)),
                None => facts.is_number() && (phi.may_be_poison || !facts.may_be_poison),
            };
            facts.ty == phi.ty && is_alike && !barred.contains(&value)
        };
        if phi.may_be_poison && self.choices.below(3) == 2 {
            let mut constant = self.choose_constant(phi.ty);
            self.blur(&mut constant);
            return self.intern(constant);
        }
        // A phi of the very condition that chooses its edge.
        let condition = self.draft.body.blocks[edge.from].terminator.operand();
        let found = match condition.filter(|value| fits(*value, self.facts(*value))) {
            Some(condition) if self.choices.flip() => Some(condition),
            _ if self.choices.chance(ODDS.constant_phi_operand) => None,
            _ => self.along(edge, |builder| builder.find(fits)),
        };
        found.unwrap_or_else(|| match phi.place {
            Some(need) => self.constant_address(phi.ty, need),
            None if self.choices.below(3) == 2 => self.intern(Constant::zero(phi.ty)),
            None => self.constant(phi.ty),
        })
    }

    fn add_chosen_phi(&mut self, edges: &mut [Edge], facts: Facts) -> Value {
        let incoming =
            edges.iter_mut().map(|edge| (edge.from, self.phi_operand(edge, &facts, &[])));
        let incoming = incoming.collect();
        self.add_phi(facts, incoming)
    }

    pub(super) fn add_join_phis(&mut self, edges: &mut [Edge]) {
        // A phi of one edge is what remains when a loop's exit values are made explicit.
        let count = match edges.len() {
            0 => 0,
            1 => usize::from(self.choices.chance(ODDS.lone_phi)),
            _ => self.choices.within(ODDS.join_phis),
        };
        for _ in 0..count {
            let edge = self.choices.below(edges.len());
            if let Some(facts) = self.choose_phi(&mut edges[edge]) {
                self.add_chosen_phi(edges, facts);
            }
        }
    }

    /// The count that `edges` bring, as a phi unless there is only one way in and ever will be.
    pub(super) fn merge_counts(&mut self, edges: &[Edge], is_header: bool) -> Option<Value> {
        let incoming = edges.iter().map(|edge| Some((edge.from, edge.count?)));
        let incoming: Vec<_> = incoming.collect::<Option<_>>()?;
        let first = incoming.first()?.1;
        if !is_header && incoming.iter().all(|(_, count)| *count == first) {
            return Some(first);
        }
        let counter = self.add_phi(*self.facts(first), incoming);
        self.facts_mut(counter).variety = Variety::Partial;
        Some(counter)
    }

    /// Makes `block` current before its back edges exist. They must have its first `limit` values
    /// in scope.
    pub(super) fn open_header(&mut self, block: BlockId, limit: usize) -> Header {
        let mut edges = self.arrive(block, limit);
        let counter = self.merge_counts(&edges, true);
        let mut carried = SmallVec::new();
        for _ in 0..self.choices.within(ODDS.header_groups) {
            let Some(facts) = self.choose_phi(&mut edges[0]) else { continue };
            for _ in 0..self.choices.within(ODDS.sibling_phis) {
                carried.push(self.add_chosen_phi(&mut edges, facts));
            }
        }
        Header { block, counter, carried }
    }

    /// A header with no phi but its counter.
    pub(super) fn open_bare_header(&mut self, block: BlockId) -> Header {
        let edges = self.arrive(block, usize::MAX);
        Header { block, counter: self.merge_counts(&edges, true), carried: SmallVec::new() }
    }

    /// Computes new values from some of the header's phis, for a back edge to take.
    pub(super) fn advance(&mut self, header: &Header) {
        for &phi in &header.carried {
            let facts = *self.facts(phi);
            let is_due = facts.is_number() && !facts.is_used && self.choices.below(4) < 3;
            if is_due && self.draft.scope.contains(&phi) {
                self.facts_mut(phi).is_held = true;
                let other = self.variable_if(true, facts.ty);
                self.facts_mut(phi).is_held = false;
                self.merge(phi, other);
            }
        }
    }

    /// Gives the header's phis their operands on the back edges.
    pub(super) fn close_header(&mut self, header: &Header) {
        let phis: SmallVec<[Value; 8]> =
            header.counter.iter().chain(&header.carried).copied().collect();
        let has_siblings = self.theme.has(Feature::SiblingPhis);
        let barred: &[Value] = if has_siblings { &[] } else { &phis };
        for mut edge in self.draft.graph.take_arrivals(header.block) {
            let is_permuted = has_siblings && self.choices.chance(ODDS.permuted_edge);
            for (position, &phi) in phis.iter().enumerate() {
                let fixed = match edge.count {
                    Some(count) if Some(phi) == header.counter => Some(count),
                    _ if is_permuted => {
                        self.sibling(header, phi).filter(|value| edge.scope.contains(value))
                    }
                    _ => None,
                };
                let facts = *self.facts(phi);
                let value = fixed.unwrap_or_else(|| self.phi_operand(&mut edge, &facts, barred));
                self.facts_mut(value).is_used = true;
                self.draft.body.blocks[header.block].phis[position]
                    .incoming
                    .push((edge.from, value));
            }
        }
    }

    /// Another phi that `phi` can take. Mostly it is the next, which makes a cycle of them all.
    fn sibling(&mut self, header: &Header, phi: Value) -> Option<Value> {
        let own = *self.facts(phi);
        let is_alike = |other: &Value| {
            let other = self.facts(*other);
            (other.ty, other.may_be_poison) == (own.ty, own.may_be_poison)
                && other.place == own.place
        };
        let group: SmallVec<[Value; 8]> = header.carried.iter().copied().filter(is_alike).collect();
        let position = group.iter().position(|other| *other == phi).filter(|_| group.len() > 1)?;
        let distance = match self.choices.below(6) {
            0..3 => 1,
            3 => return None,
            _ => self.choices.within(1..=group.len() - 1),
        };
        Some(group[(position + distance) % group.len()])
    }
}
