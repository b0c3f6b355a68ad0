//! What can still be expected of a case once an optimiser has had its whole module.
//!
//! A back end leaves each global, function and fence as it is, and is held to that. An optimiser
//! owes only what other modules and other threads can see:
//!
//! - It may shrink, split, merge or delete an internal global whose address does not escape.
//! - It may change the parameters, result and convention of an internal function.
//! - It may delete an access that has no effect, and then merge the fences around it.

use std::collections::BTreeSet;

use phidiff_ir::{GlobalId, Lane, Linkage, Scalar, Symbol};

use super::{Barrier, BarrierKind, Reference, Run};

impl Reference<'_> {
    /// Whether an optimiser owes less than this reference expects.
    pub fn binds_optimiser(&self) -> bool {
        let mut globals = self.case.module.globals.values();
        globals.any(|global| global.linkage == Linkage::Internal)
            || self.internal_symbol_in_calls().is_some()
            || self.conclusive().any(|(_, _, run)| !run.barriers.is_empty())
    }

    /// The reference that an optimiser is held to.
    ///
    /// # Errors
    /// With the reason, if the calls themselves use what is the optimiser's to change.
    pub fn for_optimiser(&self) -> Result<Self, String> {
        let module = &self.case.module;
        if let Some(symbol) = self.internal_symbol_in_calls() {
            let name = module.name(symbol);
            return Err(format!("the compiler optimises, and may change the internal @{name}"));
        }
        let is_internal = |global: &GlobalId| self.is_internal(Symbol::Global(*global));
        let mut hidden: Vec<_> = module.globals.keys().filter(is_internal).collect();
        let escaped = self.pointees(|ty| matches!(ty, Scalar::Ptr(_)));
        hidden.retain(|global| !escaped.contains(global));
        let ranges: Vec<_> = hidden.iter().map(|global| self.map.range(*global)).collect();
        let initial = self.initial_memory.initial_without(&ranges);
        let relax = |run: &mut Run| {
            run.observation.memory.iter_mut().for_each(|memory| memory.forget(&ranges, &initial));
            keep_lasting(&mut run.barriers);
        };
        let mut relaxed = self.clone();
        for run in relaxed.runs.iter_mut().flatten() {
            // No other thread can reach an internal global.
            if self.case.rival.as_ref().is_some_and(|rival| is_internal(&rival.global)) {
                run.rival_runs.clear();
            }
            run.rival_runs.iter_mut().for_each(relax);
            relax(run);
        }
        let addressed = relaxed.possible_pointees();
        hidden.retain(|global| !addressed.contains(global));
        Ok(Self { movable_globals: Some(hidden), ..relaxed })
    }

    fn is_internal(&self, symbol: Symbol) -> bool {
        let module = &self.case.module;
        Linkage::Internal
            == match symbol {
                Symbol::Global(global) => module.globals[global].linkage,
                Symbol::Function(function) => module.functions[function].linkage,
            }
    }

    /// An internal function that the harness calls, or an internal symbol that it passes.
    fn internal_symbol_in_calls(&self) -> Option<Symbol> {
        self.conclusive().find_map(|(_, call, _)| {
            let lanes = call.args.iter().flat_map(|arg| &arg.lanes);
            let passed = lanes.filter_map(|lane| match lane {
                Lane::Address { symbol, .. } => Some(*symbol),
                Lane::Bits(_) | Lane::Undef | Lane::Poison => None,
            });
            passed.chain([Symbol::Function(call.function)]).find(|it| self.is_internal(*it))
        })
    }

    /// The globals that lanes of results, and of arguments to declared functions, point into.
    fn pointees(&self, is_address: impl Fn(Scalar) -> bool) -> BTreeSet<GlobalId> {
        let values = self.conclusive().flat_map(|(_, _, run)| {
            let args = run.observation.declared_calls.iter().flat_map(|call| &call.args);
            args.chain(run.observation.result())
        });
        let lanes = values.flat_map(|value| {
            let lanes = value.lanes.iter().enumerate();
            lanes.filter(|(index, _)| is_address(value.lane_type(*index)))
        });
        lanes.filter_map(|(_, lane)| self.map.global_at(lane.bits()? as u64)).collect()
    }

    /// The globals whose address may be among all that is compared. Memory does not say which of
    /// its words are addresses, or in which byte order.
    fn possible_pointees(&self) -> BTreeSet<GlobalId> {
        let mut globals = self.pointees(|_| true);
        for memory in self.conclusive().filter_map(|(_, _, run)| run.observation.memory.as_ref()) {
            let bytes = memory.to_bytes();
            let words = bytes.as_chunks().0.iter();
            let words = words.flat_map(|it| [u32::from_le_bytes(*it), u32::from_be_bytes(*it)]);
            globals.extend(words.filter_map(|word| self.map.global_at(word.into())));
        }
        globals
    }
}

/// Drops the barriers that an optimiser may delete or merge.
fn keep_lasting(barriers: &mut Vec<Barrier>) {
    // Before which call to a declared function a fence has run, with nothing that must stay since.
    let mut open_fence = None;
    barriers.retain(|barrier| {
        let stretch = barrier.declared_calls;
        let lasts = match barrier.kind {
            BarrierKind::Fence => open_fence.replace(stretch) != Some(stretch),
            BarrierKind::Store(linkage) => linkage == Linkage::External,
        };
        open_fence.take_if(|_| barrier.precedes_lasting_access);
        lasts
    });
}
