//! Phi lowering after register allocation: each edge into a block with phis gets a block of its
//! own, which holds a parallel move.

mod parallel_move;

use cranelift_entity::EntityRef;
pub use parallel_move::{Move, ParallelMove, Place, Source};

use crate::allocate::Liveness;
use crate::mir::{
    Block, BlockId, Class, Function, Inst, Need, Operand, PhiInput, RegisterSet, Var,
};
use crate::{Fault, FaultSet};

/// Gives the free registers that the moves borrow. Shows each parallel move and its steps to
/// `observe`.
pub fn split_edges(
    function: &mut Function,
    liveness: &Liveness,
    faults: FaultSet,
    mut observe: impl FnMut(&ParallelMove, &[Move]),
) -> RegisterSet {
    let inputs = std::mem::take(&mut function.phi_inputs);
    let mut splitter = Splitter { function, spare_slots: [None; 2], borrowed: RegisterSet::new() };
    let mut parallel = ParallelMove::default();
    let mut steps = Vec::new();
    let mut new_targets = vec![None; splitter.function.blocks.len()];
    for leaving in inputs.chunk_by(|a, b| a.from == b.from) {
        for edge in leaving.chunk_by(|a, b| a.to == b.to) {
            splitter.describe(edge, liveness, &mut parallel);
            parallel.order(faults, &mut steps);
            observe(&parallel, &steps);
            let (from, to) = (edge[0].from, edge[0].to);
            splitter.borrow(&steps, parallel.free);
            new_targets[to.index()] = Some(splitter.add_block(from, to, &steps));
        }
        splitter.function.for_each_target_mut(leaving[0].from, |target| {
            let new_target = &mut new_targets[target.index()];
            *target = new_target.unwrap_or(*target);
            if faults.contains(Fault::RepointFirstLabel) {
                *new_target = None;
            }
        });
        leaving.iter().for_each(|input| new_targets[input.to.index()] = None);
    }
    splitter.borrowed
}

struct Splitter<'a> {
    function: &'a mut Function,
    /// The slots for [`Place::Rescue`] and [`Place::Spill`], once they are needed.
    spare_slots: [Option<Var>; 2],
    borrowed: RegisterSet,
}

impl Splitter<'_> {
    fn describe(&self, edge: &[PhiInput], liveness: &Liveness, parallel: &mut ParallelMove) {
        let vars = &self.function.vars;
        let place = |var| vars[var].register.map_or(Place::Slot(var), Place::Register);
        let mut taken = RegisterSet::new();
        liveness.for_each_live_in(edge[0].to, |var| taken.extend(vars[var].register));
        parallel.moves.clear();
        for input in edge {
            let named = [Some(input.phi), input.value.var()].into_iter().flatten();
            taken.extend(named.filter_map(|var| vars[var].register));
            let from = match input.value {
                Operand::Var(var) => Source::Place(place(var)),
                constant => Source::Constant(constant),
            };
            parallel.moves.push(Move { class: vars[input.phi].class, to: place(input.phi), from });
        }
        parallel.free = self.function.allocatable() - taken;
    }

    fn borrow(&mut self, steps: &[Move], free: RegisterSet) {
        for step in steps {
            if let Place::Register(register) = step.to {
                self.borrowed |= free & register;
            }
        }
    }

    fn add_block(&mut self, from: BlockId, to: BlockId, steps: &[Move]) -> BlockId {
        let start = self.function.insts.len();
        for step in steps {
            let source = match step.from {
                Source::Place(place) => self.operand(place),
                Source::Constant(constant) => constant,
            };
            let copy = Inst::copy(step.class, self.operand(step.to), source);
            self.function.insts.push(copy);
        }
        self.function.insts.push(Inst::jump(Operand::Block(to)));
        let block = self.function.blocks.push(Block {
            insts: start..self.function.insts.len(),
            successors: smallvec::smallvec![to],
            loop_depth: 0,
            edge: Some((from, to)),
        });
        self.function.layout.push(block);
        block
    }

    fn operand(&mut self, place: Place) -> Operand {
        let spare = match place {
            Place::Register(register) => return register.into(),
            Place::Slot(var) => return var.into(),
            Place::Rescue => &mut self.spare_slots[0],
            Place::Spill => &mut self.spare_slots[1],
        };
        (*spare.get_or_insert_with(|| self.function.add_var(Class::Vector, Need::Slot))).into()
    }
}
