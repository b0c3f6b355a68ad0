//! Removal of the instructions and phis that nothing needs, dead cycles included.

use cranelift_entity::EntityRef;

use crate::hir::{Function, Inst, Value};

pub fn remove_dead_code(function: &mut Function) {
    let live = live_values(function);
    for inst in &mut function.insts {
        if !inst.op.has_effect() && inst.result.is_some_and(|result| !live[result.index()]) {
            *inst = Inst::DELETED;
        }
    }
    function.phi_inputs.retain(|input| live[input.phi.index()]);
}

/// The values that an effect or a terminator depends on.
fn live_values(function: &Function) -> Vec<bool> {
    let mut inputs = Inputs::new(function);
    let mut pending: Vec<Value> = Vec::with_capacity(function.values.len());
    pending.extend(function.blocks.values().filter_map(|block| block.terminator.operand()));
    for inst in &function.insts {
        match inst.result.filter(|_| !inst.op.has_effect()) {
            Some(result) => inst.op.for_each_operand(&function.args, |v| inputs.add(result, v)),
            None => inst.op.for_each_operand(&function.args, |value| pending.push(value)),
        }
    }
    function.phi_inputs.iter().for_each(|input| inputs.add(input.phi, input.value));

    let mut live = vec![false; function.values.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            pending.extend(inputs.of(value));
        }
    }
    live
}

/// For each value, a linked list of what its definitions read.
struct Inputs {
    heads: Vec<Option<u32>>,
    links: Vec<(Value, Option<u32>)>,
}

impl Inputs {
    fn new(function: &Function) -> Self {
        let links = Vec::with_capacity(2 * function.insts.len() + function.phi_inputs.len());
        Self { heads: vec![None; function.values.len()], links }
    }

    fn add(&mut self, value: Value, input: Value) {
        let next = self.heads[value.index()].replace(self.links.len() as u32);
        self.links.push((input, next));
    }

    fn of(&self, value: Value) -> impl Iterator<Item = Value> {
        let link = |index: Option<u32>| index.map(|index| self.links[index as usize]);
        std::iter::successors(link(self.heads[value.index()]), move |(_, next)| link(*next))
            .map(|(input, _)| input)
    }
}
