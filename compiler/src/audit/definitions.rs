//! Checks that each variable of the high-level IR is defined above its uses.

use cranelift_entity::EntityRef;

use super::{Violation, ViolationSet};
use crate::hir::{Function, Kind, Value};

/// Blocks are in reverse postorder, so a definition that dominates a use also comes before it.
pub fn check(function: &Function) -> ViolationSet {
    let definitions = function.definitions();
    let mut is_defined = vec![false; function.values.len()];
    let phis = function.phi_inputs.iter().map(|input| &input.phi);
    function.params.iter().chain(phis).for_each(|value| is_defined[value.index()] = true);

    let mut found = ViolationSet::new();
    let mut read = |value: Value, is_defined: &[bool]| {
        if function.kind(value) == Kind::Variable && !is_defined[value.index()] {
            found |= match definitions[value.index()] {
                Some(_) => Violation::UseBeforeDefinition,
                None => Violation::DefinitionLost,
            };
        }
    };
    for (id, block) in &function.blocks {
        for inst in function.block_insts(id) {
            inst.op.for_each_operand(&function.args, |value| read(value, &is_defined));
            inst.results().for_each(|result| is_defined[result.index()] = true);
        }
        block.terminator.operand().into_iter().for_each(|value| read(value, &is_defined));
    }
    function.phi_inputs.iter().for_each(|input| read(input.value, &is_defined));
    found
}
